"""Running the sampler, and judging what it found. The benchmark uses this too."""
import json
import math
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from support import BUILD, JITLAMP, run
from tools.stack.looks import status_of, wait_until

PROGRAMS = Path(__file__).resolve().parent / "programs"
MANNERS, REPLACING, WORK = (BUILD / "tests/tools/profile" / f"profile_{name}"
                            for name in ("manners", "replacing", "work"))
ENVIRONMENT = {**os.environ, "DEBUGINFOD_URLS": ""}
FIRST_FRAMES = ("_start", "clone")
PPOLL = {"x86_64": "271", "aarch64": "73"}[os.uname().machine]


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
        """A runtime may put a class before a function's name, and a report its file after it."""
        pattern = re.compile(rf"(^|\.|julia_){name}($| |\(|_\d)")
        return self.weight(lambda stack: any(map(pattern.search, stack)))

    def whole_share(self):
        """Of the time, that in stacks which reach their thread's entry and lack nothing."""
        return self.share(lambda stack: any(first in stack[0] for first in FIRST_FRAMES))

    def split(self, first="light", second="heavy"):
        """The first's share of the two, and its standard deviation if that is a quarter. A loaded
        machine gives a thread a slice of a few milliseconds, and so often one sample for each."""
        count = min(self.report["samples"], self.report["time"] / 4e6)
        return (self.within(first) / (self.within(first) + self.within(second)),
                math.sqrt(0.25 * 0.75 / count))

    def check_split(self, *names):
        share, deviation = self.split(*names)
        assert abs(share - 0.25) < 5 * deviation < 0.25, (share, deviation)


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


def await_samples(pid, count=20):
    """Each stop counts as a sleep, and the program has no others."""
    before = int(status_of(pid)["voluntary_ctxt_switches"])
    wait_until(lambda: int(status_of(pid)["voluntary_ctxt_switches"]) > before + count, "samples")


def tracer_of(profiler):
    """The id of the sampling process of a `jitlamp profile -p`."""
    children = Path(f"/proc/{profiler.pid}/task/{profiler.pid}/children")
    wait_until(children.read_text, "the sampling process")
    return int(children.read_text())


def is_between_ticks(tracer):
    return Path(f"/proc/{tracer}/syscall").read_text().split()[0] == PPOLL


def split_commands(folder):
    """The same work in each language. Each command lacks its last argument: the milliseconds."""
    run("javac", "-d", folder, PROGRAMS / "Split.java")
    run("g++", "-O2", "-g", "-fomit-frame-pointer", "-falign-loops=64", "-pthread", "-o",
        folder / "split", PROGRAMS / "split.cpp")
    return {"C++": [folder / "split"],
            "node": ["node", PROGRAMS / "split.js"],
            "Java": ["java", "-XX:+UseSerialGC", "-XX:-UsePerfData", "-cp", folder, "Split"],
            "Python": [sys.executable, "-B", PROGRAMS / "split.py"],
            "LuaJIT": ["luajit", PROGRAMS / "split.lua"]}
