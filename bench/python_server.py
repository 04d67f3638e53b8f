"""A server with idle workers. It answers as stack_server.cpp does: a line starts a busy thread,
and the next one ends it and gets the longest time for which that thread made no progress."""
import queue
import sys
import threading
import time

requests: "queue.Queue[str]" = queue.Queue()


def serve_requests(depth: int) -> None:
    if depth:
        serve_requests(depth - 1)
    requests.get()


def find_longest_pause(is_done: threading.Event) -> None:
    longest, last = 0.0, time.perf_counter()
    while not is_done.is_set():
        now = time.perf_counter()
        longest, last = max(longest, now - last), now
    print(longest, flush=True)


for _ in range(int(sys.argv[1]) - 1):
    threading.Thread(target=serve_requests, args=(10,), daemon=True).start()
print("ready", flush=True)
while sys.stdin.readline():
    is_done = threading.Event()
    print("busy", flush=True)
    threading.Thread(target=find_longest_pause, args=(is_done,)).start()
    sys.stdin.readline()
    is_done.set()
