"""Many breakpoints under `jitlamp gdb`, against stock gdb on a native program with as many.

One function in fifty has a breakpoint, which is hit once and continues."""
import subprocess
import tempfile
from pathlib import Path
from typing import List, Optional, Tuple

from jit import host
from measure import Command, Failed, Run, heading, measure, row, verdict, version_of, within

COUNTS = 10, 100, 1000
SPACING = 50
TARGET = 15
GOAL = f"{TARGET}x, or 1x native"


def hit_all(directory: Path, gdb: Command, count: int, first: List[str], program: Command) -> Run:
    script = directory / "breakpoints.gdb"
    script.write_text("".join(f"{line}\n" for line in first) + "".join(
        f"break f{SPACING * index}\ncommands\nsilent\necho hit\\n\ncontinue\nend\n"
        for index in range(count)) + ("continue\n" if first else "run\n"))
    run = measure([*gdb, "-nx", "-batch", "-x", script, "--args", *program])
    if run.output.count("hit\n") != count:
        raise Failed(f"{count} breakpoints were not each hit once:\n{run.output[-2000:]}")
    return run


def native_program(directory: Path, count: int) -> Path:
    source, program = directory / "native.c", directory / "native"
    source.write_text(
        "".join(f"int f{number}(int x) {{\n  return x + 1;\n}}\n"
                for number in range(SPACING * count)) +
        "int main(void) {\n" +
        "".join(f"  f{SPACING * index}(0);\n" for index in range(count)) + "}\n")
    subprocess.run(["cc", "-g", source, "-o", program], check=True)
    return program


def many(build: Path) -> None:
    heading(f"Breakpoints that are each hit once, in gdb {version_of('gdb')}")
    before: List[Optional[Run]] = [None, None]
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        for count in COUNTS:
            native = hit_all(directory, ["gdb"], count, [], [native_program(directory, count)])
            row(f"{count:,}, native", native)
            starts = range(0, SPACING * count, SPACING)
            calls = " ".join(f"call:{start},end" for start in starts)
            in_turn = " ".join(f"add:{max(start - SPACING + 1, 0)}:{start + 1} call:{start},end"
                               for start in starts)
            ways: List[Tuple[str, List[str], str]] = [
                ("set in compiled code", ["tbreak checkpoint", "run"],
                 f"add:0:{SPACING * count} checkpoint {calls}"),
                ("pending, each compiled in turn", [], in_turn)]
            for index, (label, first, does) in enumerate(ways):
                last = before[index]
                limit = 1.5 * max(TARGET * last.wall, native.wall) if last else 3600
                run = before[index] = within(limit, lambda start: hit_all(
                    directory, [*start, build / "jitlamp", "gdb"], count, first,
                    [host(build), does]))
                if run is None:
                    print(f"  {count:,}, {label}: " +
                          verdict(f"stopped at {limit:.0f} s", GOAL, False))
                    continue
                growth = run.wall / last.wall if last else 0
                row(f"{count:,}, {label}", run, verdict(
                    f"{growth:.1f}x, and {run.wall / native.wall:.1f}x native",
                    GOAL, growth <= TARGET or run.wall <= native.wall)
                    if last else "")
