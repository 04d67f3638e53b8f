"""Unmodified Julia under `jitlamp gdb`, against Julia alone."""
import re
import tempfile
from pathlib import Path
from typing import Dict, List, NamedTuple, Optional

from measure import Command, Run, absent, from_conda, heading, measure, row, verdict, version_of

COUNT = 3000
REPEATS = 3
ENVIRONMENT = {"ENABLE_GDBLISTENER": "1"}

# Function N is on line N. The signal does nothing unless a debugger stops for it.
SCRIPT = "".join(f"f{number}(x) = x * {number} + 1\n" for number in range(1, COUNT + 1)) + f"""
for number in 1:{COUNT}
    Base.invokelatest(getglobal(Main, Symbol("f", number)), number)
end
ccall(:raise, Cint, (Cint,), 23) # SIGURG
println("done")
"""


class Side(NamedTuple):
    label: str
    breakpoint: Optional[str]  # None for no debugger, and empty for none
    target: float


def under_gdb(build: Path, side: Side, commands: List[str], julia: Command) -> Command:
    if side.breakpoint is None:
        return julia
    pending = [f"break {side.breakpoint}"] if side.breakpoint else []
    commands = ["handle SIGURG stop", *pending, "run", *commands]
    return [build / "jitlamp", "gdb", "-nx", "-batch",
            *(part for command in commands for part in ("-ex", command)), "--args", *julia]


def work(build: Path, side: Side, symbols: Dict[int, str], julia: Command) -> Run:
    commands = ["delete", "continue"] if side.breakpoint else []
    expect = ["done"] + ([rf"Breakpoint 1, {symbols[COUNT]} "] if side.breakpoint else [])
    for number, symbol in symbols.items() if side.breakpoint is not None else ():
        commands.append(f"info line {symbol}")
        expect.append(rf'Line {number} of ".*many.jl" .*<{symbol}>')
    return measure(under_gdb(build, side, [*commands, "continue"], julia), expect, ENVIRONMENT)


def find_symbols(build: Path, julia: Command) -> Dict[int, str]:
    """Julia appends a serial number to each name. It is the same in every run."""
    numbers = (1, COUNT // 2, COUNT)
    commands = [f"info line many.jl:{number}" for number in numbers]
    patterns = {number: rf"<(julia_f{number}_\d+)>" for number in numbers}
    output = measure(under_gdb(build, Side("", "", 0), commands, julia), patterns.values(),
                     ENVIRONMENT).output
    return {number: re.findall(pattern, output)[0] for number, pattern in patterns.items()}


def unmodified(build: Path) -> None:
    program = from_conda(build, "julia=1.12", "julia", "BENCH_JULIA")
    heading(f"Julia, {COUNT:,} functions, best of {REPEATS}")
    if not program:
        absent("Julia", "install micromamba, or name one in BENCH_JULIA")
        return
    julia = [program, "--startup-file=no"]
    gdb = f"jitlamp gdb {version_of('gdb')}"
    with tempfile.TemporaryDirectory() as directory:
        script = Path(directory, "many.jl")
        script.write_text(SCRIPT)
        symbols = find_symbols(build, [*julia, script])
        sides = [Side(f"julia {version_of(program)}", None, 0), Side(gdb, "", 1.15),
                 Side(f"{gdb}, pending by name", symbols[COUNT], 1.3),
                 Side(f"{gdb}, pending by file:line", f"many.jl:{COUNT}", 1.3)]
        works: Dict[Side, List[Run]] = {side: [] for side in sides}
        idles: Dict[Side, List[Run]] = {side: [] for side in sides}
        for _ in range(REPEATS):  # in turn, so that a slow minute is slow for every side
            for side in sides:
                idles[side].append(measure(under_gdb(build, side, [], [*julia, "-e", "1"]),
                                           env=ENVIRONMENT))
                works[side].append(work(build, side, symbols, [*julia, script]))

    net = {side: min(works[side]).wall - min(idles[side]).wall for side in sides}
    for side in sides:
        ratio = net[side] / net[sides[0]]
        note = verdict(f"{ratio:.2f}x", f"{side.target}x", ratio <= side.target)
        row(side.label, min(works[side]), note if side.target else "")
        row("  less `julia -e 1`", min(idles[side]))
