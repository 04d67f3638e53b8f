"""Runs server.c, and traces it from outside."""
import contextlib
import os
import re
import select
import signal
import subprocess

from support import BUILD, JITLAMP
from tracing.drive import check, trace

SERVER = BUILD / "tests/tracing/trace_server"
PATIENCE = 60  # seconds, after which something has hung


def next_line(pipe):
    """The pipe must be unbuffered."""
    assert select.select([pipe], [], [], PATIENCE)[0], "no line came"
    return pipe.readline().decode()


@contextlib.contextmanager
def started(*command, **options):
    with subprocess.Popen([str(part) for part in command], bufsize=0, stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, **options) as process:
        try:
            yield process
        finally:
            process.kill()


class Server:
    def __init__(self, process):
        self.process = process
        self.pid = process.pid
        self.ask("tick 0")

    def tell(self, order):
        self.process.stdin.write(f"{order}\n".encode())

    def ask(self, order):
        self.tell(order)
        return int(next_line(self.process.stdout))

    def exit(self):
        self.process.stdin.close()
        assert self.process.wait(PATIENCE) == 0

    def rings_files(self):
        folder = f"/proc/{self.pid}/fd"
        return [path for path in (f"{folder}/{name}" for name in os.listdir(folder))
                if "jitlamp" in os.readlink(path) and "memfd" in os.readlink(path)]


@contextlib.contextmanager
def serving(*command, **options):
    with started(*(command or [SERVER]), **options) as process:
        yield Server(process)


class Run:
    """`said` is its standard error so far, and `shown` its standard output at the end."""

    def __init__(self, process):
        self.process = process
        self.said = self.shown = ""
        while "tracing process" not in self.said:
            line = next_line(process.stderr)
            assert line, self.said
            self.said += line

    def wait(self, status=0):
        shown, said = self.process.communicate(timeout=PATIENCE)
        self.shown, self.said = shown.decode(), self.said + said.decode()
        assert self.process.returncode == status, self.said

    def watchdog(self):
        with open(f"/proc/{self.process.pid}/task/{self.process.pid}/children") as children:
            return int(children.read())

    def kill(self):
        self.process.kill()
        self.wait(-signal.SIGKILL)


@contextlib.contextmanager
def recording(pid, *options, status=0, **more):
    """The sites are on within the block, and Ctrl-C ends it."""
    with started(JITLAMP, "trace", "record", "-p", pid, *options, stderr=subprocess.PIPE,
                 **more) as process:
        run = Run(process)
        yield run
        if process.returncode is None:
            process.send_signal(signal.SIGINT)
            run.wait(status)


def missed_in(said):
    """How many events the command has warned that the host passed over."""
    return sum(map(int, re.findall(r"(\d+) events came while the tracer", said)))


def switch_a_busy_server(path, rounds, program=SERVER):
    """Returns how many events the rounds had in all."""
    selections = ["*", "server", "heap,server:probe", "*{kind=span}", "server:signal,server:turn"]
    total = 0
    with serving(program) as server:
        server.ask("busy")
        for turn in range(rounds):
            options = ["-e", selections[turn % len(selections)], "--ring", "64K", "-o", path]
            if turn % 2:
                said = trace("record", "-p", server.pid, "--duration", turn % 7 / 500, *options)
            else:
                with recording(server.pid, *options) as run:
                    server.ask("turns")
                said = run.said
            missed = missed_in(said)
            report = check(path, status=1 if missed else 0)
            assert report.pop("lost", 0) == missed
            assert set(report) <= {"events", "overwritten", "cut_off"}
            assert turn % 2 or report["events"]
            assert not server.ask("probe")
            total += report.get("events", 0)
        server.ask("turns")
        server.exit()
    return total
