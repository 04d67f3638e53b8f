"""The rows that every language runtime's benchmark has. tests/tools/frames/judge.py says how a
program that judges itself behaves."""
import sys
from typing import Any, Collection, Mapping, Optional

from measure import ROOT, Command, heading, in_turn, measure, ratio, row, verdict
from stack import least_cpu

sys.path.append(str(ROOT / "tests"))
from support import JITLAMP  # noqa: E402
from tools.frames import judge  # noqa: E402

PROGRAMS = ROOT / "tests/tools/frames/programs"
STOPS = 1000


def print_share(label: str, count: int, total: int, meaning: str, percent: int) -> None:
    print(f"  {label:44}" + verdict(f"{count:,} of {total:,} {meaning}", f"{percent}%",
                                    100 * count >= percent * total), flush=True)


def judged(label: str, command: Command, language: str, count: int = STOPS,
           **options: Any) -> None:
    """Stops at which the runtime gives its own trace. `options` are for Popen."""
    same = sum(own == ours for own, ours in judge.judged_stops(command, language, count, **options))
    print_share(label, same, count, "as its own trace", 99)


def at_random(label: str, pid: int, language: str, entry: str, count: int = STOPS,
              calls: Optional[Mapping[str, Collection[str]]] = None) -> None:
    """Stops at any instruction of a busy process. `calls` has what each function may call."""
    outcomes, impossible = judge.random_stops(pid, language, entry, count, calls)
    print_share(label, outcomes["whole"], count, "reach the entry", 97)
    if calls:
        print(f"  {'':44}" + verdict(f"{len(impossible)} calls that cannot happen", "0",
                                     not impossible), *sorted(impossible), flush=True)


def against_gdb(title: str, pid: int, expect: str) -> None:
    """`expect` is a pattern for a frame of the user's own, which our report must have."""
    heading(title)
    theirs, ours = map(least_cpu, in_turn(
        5, lambda: measure(["gdb", "-nx", "-batch", "-ex", "thread apply all bt", "-p", str(pid)],
                           ["#0 "]),
        lambda: measure([JITLAMP, "stack", "--frames", "0", str(pid)], [expect])))
    row("gdb, thread apply all bt", theirs)
    row("jitlamp stack", ours, ratio(theirs.cpu / ours.cpu, "less CPU", 10))
