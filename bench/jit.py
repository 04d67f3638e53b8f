"""JIT code under debuggers, and with none.

Both sides run the host of the debugger tests, whose functions have a name, five lines and a frame.
`host` embeds jitlamp. `host_plain` is the baseline: one object and one notification a function."""
import functools
import subprocess
import tempfile
from pathlib import Path
from typing import Callable, Iterable, List, NamedTuple, Optional, Union

from measure import (Command, Run, absent, best_of, from_conda, heading, measure, row, verdict,
                     version_of, within)

ARENA = 0x200000000000
SLOT_BYTES = 32
PATIENCE = 15  # times the run with a tenth of the functions
REPEATS = 3  # of a run that takes seconds; a baseline that takes a minute runs once


class Debugger(NamedTuple):
    label: str
    start: Command
    variable: str  # for `jitlamp`
    program: str

    def after(self, words: Command) -> "Debugger":
        return self._replace(start=[*words, *self.start])

    def run(self, count: int, commands: List[str], target: Command, *expect: str) -> Run:
        """Ends by naming the first, a middle and the last function, with their lines."""
        is_gdb = self.variable == "JITLAMP_GDB"
        numbers = (0, count // 2, count - 1)
        look = "info line *{:#x}" if is_gdb else "image lookup --address {:#x}"
        named = (r'Line {line} of "gen.src" .*<f{number}>' if is_gdb
                 else "f{number} at gen.src:{line}")
        commands = commands + [look.format(ARENA + SLOT_BYTES * number) for number in numbers]
        options = ["-nx", "-batch", "-ex", "set breakpoint pending on"] if is_gdb else ["-x", "-b"]
        for command in commands:
            options += ["-ex" if is_gdb else "-o", command]
        return measure([*self.start, *options, "--args" if is_gdb else "--", *target],
                       [*expect, *(named.format(number=number, line=10 * number + 1)
                                   for number in numbers)], {self.variable: self.program})


def host(build: Path, name: str = "host") -> Path:
    return build / "tests" / "debugger" / name


@functools.lru_cache(maxsize=None)
def gdb_programs(build: Path) -> List[str]:
    newer = from_conda(build, "gdb=18", "gdb", "BENCH_GDB")
    if not newer:
        absent("gdb 18", "install micromamba, or name one in BENCH_GDB")
    return ["gdb", newer] if newer else ["gdb"]


def debugger(build: Path, program: str, is_ours: bool) -> Debugger:
    name = "lldb" if "lldb" in Path(program).name else "gdb"
    start: List[Union[str, Path]] = [build / "jitlamp", name] if is_ours else [program]
    return Debugger(f"{'jitlamp' if is_ours else 'stock'} {name} {version_of(program)}", start,
                    f"JITLAMP_{name.upper()}", program)


def sooner(baseline: Run, ours: Run, target: int) -> str:
    ratio = baseline.wall / ours.wall
    return verdict(f"{ratio:.0f}x sooner", f"{target}x", ratio >= target)


def to_pending_breakpoint(build: Path, subject: Debugger, count: int, name: str = "host",
                          add: str = "add") -> Run:
    return subject.run(count, [f"b f{count - 1}", "run"],
                       [host(build, name), f"{add}:0:{count} call:{count - 1},end"],
                       rf"(Breakpoint \d, |frame #0: ).*f{count - 1} ")


def one_object_at_a_time(build: Path, stock: Debugger, count: int) -> Run:
    """The least that a stock gdb can take if it is to know each function before it runs: it loads
    each one and unloads it again, with no merged objects to read or to search."""
    kept = 0, count // 2, count - 1
    does = " ".join(f"add:{number}" + ("" if number in kept else f" free:{number}")
                    for number in range(count))
    return stock.run(count, [f"b f{count - 1}", "run"],
                     [host(build, "host_plain"), f"{does} call:{count - 1},end"],
                     rf"Breakpoint \d, .*f{count - 1} ")


def pending_breakpoint(build: Path, count: int = 2000) -> None:
    programs = gdb_programs(build)
    heading(f"{count:,} functions, one pending breakpoint that is hit")
    for program in programs:
        stock, ours = debugger(build, program, False), debugger(build, program, True)
        baseline = to_pending_breakpoint(build, stock, count, "host_plain")
        row(f"{stock.label}, baseline", baseline)
        floor = best_of(REPEATS, lambda: one_object_at_a_time(build, stock, count))
        row(f"{stock.label}, the floor", floor, f"{baseline.wall / floor.wall:.0f}x sooner")
        for subject, target in (stock, 20), (ours, 50):
            embedded = best_of(REPEATS, lambda: to_pending_breakpoint(build, subject, count))
            row(subject.label, embedded, sooner(baseline, embedded, target))
        plain = best_of(REPEATS, lambda: to_pending_breakpoint(build, ours, count, "host_plain"))
        row(f"{ours.label}, the baseline's host", plain,
            f"{baseline.wall / plain.wall:.0f}x sooner")


def steps_of_ten(label: str, counts: Iterable[int], run: Callable[[int, Command], Run]) -> None:
    """`run` takes the count, and words that limit its time: a quadratic cost would take hours."""
    before: Optional[Run] = None
    for count in counts:
        now = within(PATIENCE * before.wall if before else 3600, functools.partial(run, count))
        if now is None:
            print(f"  {label}, {count:,}: " + verdict(f"stopped at {PATIENCE}x", "12x", False))
            return
        ratio = now.wall / before.wall if before else 0
        row(f"{label}, {count:,}", now,
            verdict(f"{ratio:.1f}x", "12x", ratio <= 12) if before else "")
        before = now


def stock_growth(build: Path) -> None:
    heading("Ten times the functions, to a pending breakpoint in a stock debugger")
    for stock in (debugger(build, program, False) for program in ("gdb", "lldb-19")):
        for threads, add in ("1 thread", "add"), ("8 threads", "add_in_threads"):
            steps_of_ten(f"{stock.label}, {threads}", (1000, 10_000, 100_000),
                         lambda count, limit: to_pending_breakpoint(
                             build, stock.after(limit), count, add=add))


def growth(build: Path) -> None:
    programs = [*gdb_programs(build), "lldb-19"]
    heading("Ten times the functions, to a breakpoint in the host")
    for ours in (debugger(build, program, True) for program in programs):
        steps_of_ten(ours.label, (10_000, 100_000, 1_000_000),
                     lambda count, limit: best_of(2, lambda: ours.after(limit).run(
                         count, ["b checkpoint", "run"],
                         [host(build), f"add:0:{count} checkpoint"])))


def attach(build: Path, count: int = 8000) -> None:
    def run(subject: Debugger, name: str) -> Run:
        does = f"add:0:{count} call:{count - 1},inside,end"
        with subprocess.Popen([host(build, name), does, "wait"], stdin=subprocess.PIPE,
                              stdout=subprocess.PIPE) as process:
            assert process.stdout
            process.stdout.readline()
            return subject.run(count, [f"attach {process.pid}", "bt"], [host(build, name)],
                               rf"#\d .* f{count - 1} ", r"#\d+ .* main ")

    programs = gdb_programs(build)
    heading(f"Attach and backtrace, {count:,} functions")
    for stock in (debugger(build, program, False) for program in programs):
        baseline = run(stock, "host_plain")
        row(f"{stock.label}, baseline", baseline)
        ours = best_of(REPEATS, lambda: run(stock, "host"))
        row(f"{stock.label}, jitlamp's list", ours, sooner(baseline, ours, 30))


def code_size(build: Path) -> None:
    def size(*options: Union[str, Path]) -> int:
        with tempfile.TemporaryDirectory() as directory:
            source, program = Path(directory, "empty.c"), Path(directory, "program")
            source.write_text("int main(void) { return 0; }\n")
            subprocess.run(["cc", source, *options, "-o", program], check=True)
            return sum(map(int, measure(["size", program]).output.split("\n")[1].split()[:2]))

    added = size("-Wl,--undefined=jitlamp_jit_add", build / "libjitlamp.a") - size()
    print("\nCode and data that a static link adds\n  " +
          verdict(f"{added / 1024:.0f} KB", "about 64 KB", added <= 64 * 1024))
