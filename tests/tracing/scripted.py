"""Drives scripted_host.c, one step at a time."""
import contextlib
import os
import select
import signal
import subprocess

from support import BUILD
from tracing.drive import lines

SCRIPTED_HOST = BUILD / "tests/tracing/trace_scripted_host"


class Host:
    def __init__(self, command, directory, env, **options):
        self.process = subprocess.Popen(
            command, cwd=directory, env=env, text=True, start_new_session=True,
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, **options)

    def await_answer(self):
        assert select.select([self.process.stdout], [], [], 120)[0], "the host hangs"
        answer = self.process.stdout.readline()
        assert answer, f"the host ended with {self.process.wait()}"
        self.pid = int(answer)

    def do(self, *steps):
        for step in steps:
            print(step, file=self.process.stdin, flush=True)
            self.await_answer()

    def end(self, how="exit"):
        """It returns when whoever has the host's output has gone, a detached child too."""
        handle = os.pidfd_open(self.pid)
        if how == "kill":
            os.kill(self.pid, signal.SIGKILL)
        self.process.communicate(timeout=120)
        assert select.select([handle], [], [], 120)[0]
        os.close(handle)
        assert self.process.returncode == (
            -signal.SIGKILL if how == "kill" and self.pid == self.process.pid else 0)


@contextlib.contextmanager
def hosting(directory, command=(SCRIPTED_HOST,), preexec_fn=None, **variables):
    """`variables` are the JITLAMP_TRACE_ ones, in lower case."""
    env = {"JITLAMP_TRACE": "*", **{f"JITLAMP_TRACE_{name.upper()}": str(value)
                                    for name, value in variables.items()}}
    host = Host(command, directory, env, preexec_fn=preexec_fn)
    try:
        host.await_answer()
        yield host
    finally:
        if not host.process.stdout.closed:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(host.process.pid, signal.SIGKILL)
            host.process.communicate()


def run_steps(directory, *steps, end="exit", **settings):
    with hosting(directory, **settings) as host:
        host.do(*steps)
        host.end(end)
    return host.pid


def ticks_in(*paths):
    return [int(line.split()[-1]) for line in lines(*paths) if "host:tick" in line]


def names_in(directory):
    return sorted(each.name for each in directory.iterdir())
