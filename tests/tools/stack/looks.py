"""Starting a target, and looking at it.

A target prints a line that begins with "ready", and runs until its input is closed:

    with Target(program, "argument") as target:
        target.await_calls(3)
        report = look(target.pid)
"""
import json
import os
import subprocess
import time
from pathlib import Path

from support import BUILD, JITLAMP, run

HERE = Path(__file__).resolve().parent
CALLER, RACING, SERVER, SHAPES = (BUILD / "tests/tools/stack" / f"stack_{name}"
                                  for name in ("caller", "racing", "server", "shapes"))

# The modes of RACING. A stop of the first kind, with no repair, soon shows.
FRAGILE = ["epoll", "sigtimedwait", "timeouts", "write", "writev", "terminal", "send", "sendmsg",
           "tcp", "sendfile", "splice", "zero", "urandom", "getrandom"]
RACES = [*FRAGILE, "nonblocking", "packets", "ignored", "signals", "threads", "hangup"]

# Makes a command an ordinary user's, if the tests run as root.
ORDINARY = [] if os.geteuid() else ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]


def wait_until(condition, what, pause=0.005):
    """The limit only keeps a broken test from hanging."""
    limit = time.monotonic() + 120
    while not (result := condition()):
        assert time.monotonic() < limit, f"never saw {what}"
        time.sleep(pause)
    return result


def status_of(pid, thread=None):
    lines = Path(f"/proc/{pid}/task/{thread or pid}/status").read_bytes().split(b"\n")[:-1]
    return {key.decode(): value.strip().decode(errors="replace")
            for key, value in (line.split(b":", 1) for line in lines)}


def statuses_of(pid):
    """By the ids of the threads that are still there."""
    found = {}
    for thread in os.listdir(f"/proc/{pid}/task"):
        try:
            found[int(thread)] = status_of(pid, thread)
        except (FileNotFoundError, ProcessLookupError):
            pass
    return found


def is_traced(pid):
    return any(status["TracerPid"] != "0" for status in statuses_of(pid).values())


class Target:
    def __init__(self, *command, **options):
        self.process = subprocess.Popen([str(part) for part in command], stdin=subprocess.PIPE,
                                        stdout=subprocess.PIPE, text=True, **options)
        self.pid = self.process.pid
        first, *self.words = self.read_line().split() or [""]
        if first != "ready":
            self.__exit__()
        assert first == "ready", (first, self.words, self.process.returncode)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.stdin.close()
        self.process.stdout.close()
        self.process.wait()

    def read_line(self):
        return self.process.stdout.readline()

    def enter_child(self):
        """For a command that forks the target, as `unshare --fork --kill-child` does."""
        self.pid = int(Path(f"/proc/{self.pid}/task/{self.pid}/children").read_text())

    def await_calls(self, count=1):
        """Until so many threads are asleep, and no thread has run between two readings."""
        def are_asleep():
            before, after = ({thread: (status["State"][0], status["voluntary_ctxt_switches"])
                              for thread, status in statuses_of(self.pid).items()}
                             for _ in range(2))
            return before == after and sum(state in "SD" for state, _ in after.values()) >= count
        wait_until(are_asleep, f"{count} sleeping threads")

    def finish(self):
        """Closes its input, and returns the rest of its output. It must succeed."""
        self.process.stdin.close()
        wait_until(lambda: self.process.poll() is not None, "the target's end")
        output = self.process.stdout.read()
        assert self.process.returncode == 0, output
        return output


def look(pid, *options, status=0, command=(JITLAMP,)):
    """The report of `jitlamp stack`. `status` may be None for either 0 or 1."""
    result = subprocess.run(
        [str(part) for part in (*command, "stack", "--json", "--frames", 0, *options, pid)],
        stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=120,
        env={**os.environ, "DEBUGINFOD_URLS": ""})
    assert result.returncode in ((0, 1) if status is None else (status,)), \
        result.stderr + result.stdout[:5000]
    return json.loads(result.stdout)


def refusal(pid, command=(JITLAMP,)):
    return run(*command, "stack", pid, status=2)


def thread_named(report, name):
    (thread,) = (thread for thread in report["threads"] if thread["name"] == name)
    return thread


def functions_of(thread):
    return [frame["function"] for frame in thread["frames"]]


def capture(pid, times=1, mode="look"):
    """Looks without reading any debug info, so about a thousand times a second. Returns what the
    last look found."""
    return json.loads(run(CALLER, mode, pid, times, timeout=1200))
