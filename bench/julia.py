"""Unmodified Julia under `jitlamp gdb`, against Julia alone."""
import tempfile
from pathlib import Path
from typing import Dict, List, Optional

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


def under_gdb(build: Path, pending: Optional[bool], commands: List[str], julia: Command) -> Command:
    """`pending` is None for no debugger."""
    if pending is None:
        return julia
    commands = ["handle SIGURG stop", *([f"break f{COUNT}"] if pending else []), "run", *commands]
    return [build / "jitlamp", "gdb", "-nx", "-batch",
            *(part for command in commands for part in ("-ex", command)), "--args", *julia]


def work(build: Path, pending: Optional[bool], julia: Command) -> Run:
    commands = ["continue"] if pending else []
    expect = ["done"] + ([rf"Breakpoint 1, .*f{COUNT}"] if pending else [])
    for number in (1, COUNT // 2, COUNT) if pending is not None else ():
        commands += [f"jitlamp load f{number}", f"info line f{number}"]
        expect.append(rf'Line {number} of ".*many.jl" .*<\w*f{number}_')
    return measure(under_gdb(build, pending, [*commands, "continue"], julia), expect, ENVIRONMENT)


def unmodified(build: Path) -> None:
    program = from_conda(build, "julia=1.12", "julia", "BENCH_JULIA")
    heading(f"Julia, {COUNT:,} functions, best of {REPEATS}")
    if not program:
        absent("Julia", "install micromamba, or name one in BENCH_JULIA")
        return
    julia = [program, "--startup-file=no"]
    works: Dict[Optional[bool], List[Run]] = {None: [], False: [], True: []}
    idles: Dict[Optional[bool], List[Run]] = {None: [], False: [], True: []}
    with tempfile.TemporaryDirectory() as directory:
        script = Path(directory, "many.jl")
        script.write_text(SCRIPT)
        for _ in range(REPEATS):  # in turn, so that a slow minute is slow for every side
            for pending in works:
                idles[pending].append(measure(under_gdb(build, pending, [], [*julia, "-e", "1"]),
                                              env=ENVIRONMENT))
                works[pending].append(work(build, pending, [*julia, script]))

    net = {pending: min(works[pending]).wall - min(idles[pending]).wall for pending in works}
    gdb = f"jitlamp gdb {version_of('gdb')}"
    for pending, label, target in ((None, f"julia {version_of(program)}", 0.0), (False, gdb, 1.15),
                                   (True, f"{gdb}, breakpoint pending", 1.5)):
        ratio = net[pending] / net[None]
        row(label, min(works[pending]),
            verdict(f"{ratio:.2f}x", f"{target}x", ratio <= target) if target else "")
        row("  less `julia -e 1`", min(idles[pending]))
