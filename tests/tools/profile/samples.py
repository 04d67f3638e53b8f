"""Running the sampler, and judging what it found. The benchmark uses this too."""
import json
import math
import os
import subprocess
import tempfile
from pathlib import Path

from support import BUILD, JITLAMP

PROGRAMS = Path(__file__).resolve().parent / "programs"
WORK, REPLACING = (BUILD / "tests/tools/profile" / f"profile_{name}"
                   for name in ("work", "replacing"))
ENVIRONMENT = {**os.environ, "DEBUGINFOD_URLS": ""}
FIRST_FRAMES = ("_start", "clone")


class Profile:
    """`stacks` gives the weight of each tuple of names, outermost first."""

    def __init__(self, report, folded, output=""):
        self.report, self.output = report, output
        self.stacks = {}
        for line in folded.splitlines():
            names, _, weight = line.rpartition(" ")
            stack = tuple(names.split(";"))
            self.stacks[stack] = self.stacks.get(stack, 0) + int(weight)

    def weight(self, test):
        return sum(weight for stack, weight in self.stacks.items() if test(stack))

    def share(self, test):
        return self.weight(test) / self.weight(lambda _: True)

    def within(self, name):
        return self.weight(lambda stack: name in stack)

    def whole_share(self):
        """Of the time, that in stacks which reach their thread's entry and lack nothing."""
        return self.share(lambda stack: any(first in stack[0] for first in FIRST_FRAMES))

    def split(self, first, second):
        """The first's share of the two, and its standard deviation if that is a quarter. A loaded
        machine gives a thread a slice of a few milliseconds, and so often one sample for each."""
        count = min(self.report["samples"], self.report["time"] / 4e6)
        return (self.within(first) / (self.within(first) + self.within(second)),
                math.sqrt(0.25 * 0.75 / count))


class Profiler:
    """A run of `jitlamp profile`, which a test may signal. A command's output goes to `errors`."""

    def __init__(self, *arguments, before=(), program=JITLAMP, env=None, **options):
        self.folder = tempfile.TemporaryDirectory()
        os.chmod(self.folder.name, 0o777)
        self.folded = Path(self.folder.name, "stacks.folded")
        options.setdefault("stdin", subprocess.DEVNULL)
        options.setdefault("cwd", self.folder.name)
        self.process = subprocess.Popen(
            [str(part) for part in (*before, program, "profile", "--json", "-o", self.folded,
                                    *arguments)],
            stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True,
            env={**ENVIRONMENT, **(env or {})}, **options)

    def finish(self, status=0):
        with self.folder:
            try:
                report, output = self.process.communicate(timeout=240)
            finally:
                self.process.kill()
            assert self.process.returncode == status, output
            return Profile(json.loads(report), self.folded.read_text(), output)


def profile(*arguments, status=0, **options):
    return Profiler(*arguments, **options).finish(status)
