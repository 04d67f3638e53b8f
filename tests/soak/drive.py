"""Runs the soak's host. host.c lists the settings."""
import contextlib
import os
import select
import shutil
import signal
import struct
import subprocess
import time
from pathlib import Path

from support import BUILD

HOST = BUILD / "tests/soak/soak_host"
FIRST_SEED = int(os.environ.get("JITLAMP_SOAK_SEED", 0))
WORKERS = 4
MOST_PROCESSES = 8000
PATIENCE = 120  # seconds, after which a host has hung


class Host:
    """The host and its children are one process group. They leave their files in `files`."""

    def __init__(self, directory, settings, wrapper):
        self.settings = settings
        self.files = directory / "files"
        self.ledger = directory / "ledger"
        self.files.mkdir(parents=True)
        self.ledger.write_bytes(bytes(8 * (3 + 2 * WORKERS + MOST_PROCESSES)))
        self.process = subprocess.Popen(
            [*wrapper, HOST, self.ledger], cwd=self.files, start_new_session=True, text=True,
            stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
            env={**os.environ, **{f"SOAK_{name.upper()}": str(int(value))
                                  for name, value in settings.items()}})

    def read_ledger(self):
        words = memoryview(self.ledger.read_bytes()).cast("Q")
        self.ticks = list(words[1:1 + WORKERS])
        self.snapshots = list(words[1 + WORKERS:1 + 2 * WORKERS])
        self.refusals, count = words[1 + 2 * WORKERS:3 + 2 * WORKERS]
        self.pid, *self.children = filter(None, words[3 + 2 * WORKERS:][:count] or [-1])

    def await_ticks(self, count):
        """Until each worker has taken that many more steps."""
        self.read_ledger()
        goals, deadline = [ticks + count for ticks in self.ticks], time.monotonic() + PATIENCE
        while any(ticks < goal for ticks, goal in zip(self.ticks, goals)):
            assert not self.has_ended(0.001) and time.monotonic() < deadline
            self.read_ledger()

    def perf_maps(self):
        return [Path(f"/tmp/perf-{pid}.map") for pid in (self.pid, *self.children)]

    def ask_to_stop(self):
        with self.ledger.open("r+b") as file:
            file.write(struct.pack("Q", 1))

    def has_ended(self, patience=0):
        """It is not reaped, so its group's id stays its own."""
        handle = os.pidfd_open(self.process.pid)
        try:
            return bool(select.select([handle], [], [], patience)[0])
        finally:
            os.close(handle)

    def finish(self, status=0, kills_children=False):
        assert self.has_ended(PATIENCE), "the host hangs"
        if kills_children:
            os.killpg(self.process.pid, signal.SIGKILL)
        output = self.process.communicate(timeout=PATIENCE)[0]
        assert (self.process.returncode, output) == (status, ""), output
        self.read_ledger()


@contextlib.contextmanager
def running(directory, wrapper=(), **settings):
    """The files stay only after a failure."""
    print(directory, settings)
    host = Host(directory, settings, wrapper)
    try:
        yield host
    finally:
        if host.process.returncode is None:
            os.killpg(host.process.pid, signal.SIGKILL)
            print(host.process.communicate()[0])
        host.read_ledger()
        for path in host.perf_maps():
            path.unlink(missing_ok=True)
    shutil.rmtree(directory)
