"""Looks at a server while clients check every one of its answers."""
import random
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

from tools.stack.looks import SERVER, Target, capture, is_traced, look, wait_until

# It speaks the protocol of server.c.
NODE = """
const server = require('net').createServer({noDelay: true}, connection =>
    require('readline').createInterface({input: connection}).on('line', line =>
        setImmediate(() => connection.write(Buffer.alloc(+line, 97 + line % 26)))));
server.listen(0, '127.0.0.1', () => console.log('ready ' + server.address().port));
process.stdin.on('end', () => process.exit(0)).resume();
"""
SERVERS = {"strict": [SERVER], "node": ["node", "-e", NODE]}
CLIENTS = 2


def ask(port, seed, is_over):
    chance, answers = random.Random(seed), 0
    while not (answers and is_over.is_set()):
        with socket.create_connection(("127.0.0.1", port), timeout=120) as connection:
            with connection.makefile("rb") as stream:
                for _ in range(200):
                    size = chance.randrange(1, 1 << chance.choice([6, 14, 20]))
                    connection.sendall(b"%07d\n" % size)
                    is_right = stream.read(size) == bytes([97 + size % 26]) * size
                    assert is_right, f"answer {answers}, of {size} bytes, is wrong"
                    answers += 1
    return answers


def look_under_load(server, captures, reports):
    """A capture is all of a look that touches the target. A report is the whole command."""
    is_over = threading.Event()
    with Target(*SERVERS[server]) as target, ThreadPoolExecutor(CLIENTS) as pool:
        clients = [pool.submit(ask, int(target.words[0]), seed, is_over) for seed in range(CLIENTS)]
        try:
            for _ in range(reports):
                capture(target.pid, captures // reports)
                assert look(target.pid, status=None)["threads"]
        finally:
            is_over.set()
        print(sum(client.result() for client in clients), "answers were right")
        wait_until(lambda: not is_traced(target.pid), "the server's release")
        target.finish()
