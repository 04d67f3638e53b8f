"""host.c, running, and the ways to look at it."""
import os
from pathlib import Path

import pytest

from support import BUILD, JITLAMP
from tools.crash.cores import allow_cores, dumped_in
from tools.generated.running import report_of, running

HOST = BUILD / "tests/tools/generated/generated_host"


class Host:
    def __init__(self, process, directory):
        self.process, self.directory, self.id = process, directory, process.pid
        self.map = Path(f"/tmp/perf-{self.id}.map")
        self.dump = directory / f"jit-{self.id}.dump"
        self.core = None

    @property
    def code(self):
        return int((self.directory / "code").read_text(), 16)

    def order(self, verb, argument):
        self.process.stdin.write(f"{verb} {argument}\n".encode())
        assert self.process.stdout.readline() == b"ready\n"

    def crash(self):
        """It is not reaped, so its id stays its own."""
        self.process.stdin.write(b"crash now\n")
        os.waitid(os.P_PID, self.id, os.WEXITED | os.WNOWAIT)
        self.core = dumped_in(self.directory)

    def look(self, status):
        """The generated frames that are known, outermost first, and all that is missing."""
        report = report_of(JITLAMP, *(("crash", self.core) if self.core else ("stack", self.id)),
                           status=status)
        frames = report["threads"][0]["frames"]
        assert status or "main" in [frame["function"] for frame in frames]
        assert all(frame["generated"] for frame in frames if frame["function"] and
                   not frame["module"])
        self.frames = [frame for frame in reversed(frames) if not frame["module"]]
        self.missing = "\n".join(report["missing"])
        return [frame["function"] for frame in self.frames]


@pytest.fixture
def host(tmp_path):
    with running([HOST], tmp_path, preexec_fn=allow_cores) as process:
        yield Host(process, tmp_path)
