"""The module for Lua 5.4 and LuaJIT: its cost and its accuracy, on the tests' programs."""
import json
import re
import statistics
import tempfile
from pathlib import Path
from typing import Any, Dict, Iterable, List, Tuple

from measure import Run, heading, measure, row, verdict

TESTS = Path(__file__).resolve().parent.parent / "tests/adapters/lua"
PROGRAMS = TESTS / "programs"
RUNTIMES = {"lua5.4": "5.4", "luajit": "5.1"}
ROUNDS = 3
LUACHECK = ["/usr/bin/luacheck", "--no-config", "-qqq", "/usr/share/lua/5.1/luacheck"]
# What piles up, and the reference that holds it.
LEAKS: Dict[str, Tuple[str, str]] = json.loads((TESTS / "leaks.json").read_text())


def environment(build: Path, runtime: str) -> Dict[str, str]:
    return {"LUA_CPATH": f"{build}/lib/lua/{RUNTIMES[runtime]}/?.so;;",
            "LUA_PATH": f"{PROGRAMS}/?.lua;;/usr/share/lua/5.1/?.lua;/usr/share/lua/5.1/?/init.lua",
            "JITLAMP_PERF": ""}


def lua(build: Path, runtime: str, *arguments: Any, expect: str = "") -> Run:
    return measure([runtime, *map(str, arguments)], [expect], env=environment(build, runtime))


def heap(build: Path, command: str, snapshot: Path) -> Any:
    return json.loads(measure([build / "jitlamp", "heap", command, "--json", snapshot]).output)


def workload(name: str, count: int) -> List[str]:
    return ["-e", f"require('workloads').{name}({count}) print('0 errors')"]


def least_cpu(runs: Iterable[Run]) -> Run:
    return min(runs, key=lambda run: run.cpu)


def instructions(build: Path, arguments: List[str]) -> int:
    output = measure(["valgrind", "--tool=cachegrind", "--cache-sim=no",
                      "--cachegrind-out-file=/dev/null", "luajit", *arguments],
                     ["0.* errors", r"I +refs"], env=environment(build, "luajit")).output
    return int(re.findall(r"I +refs: +([\d,]+)", output)[0].replace(",", ""))


def unwatched(build: Path) -> None:
    """Times vary by far more than the target, so it counts. Even counts vary, since LuaJIT's
    choice of traces is partly random."""
    print(f"\nLuaJIT with the module against without, nobody looking; median of {ROUNDS} counts")
    programs: Dict[str, List[str]] = {
        "arithmetic and side traces": workload("spills", 300_000),
        "dkjson": workload("json", 20_000),
        "luacheck's parser": workload("parse", 100)}
    for label, arguments in programs.items():
        counted = lua(build, "luajit", "-lcount", *arguments, expect=r"traces: \d+").output
        without, with_it = (statistics.median(instructions(build, side) for _ in range(ROUNDS))
                            for side in (arguments, ["-ljitlamp", *arguments]))
        extra = with_it / without - 1
        print(f"  {label:28}{re.findall(r'traces: .*', counted)[0]:30}"
              f"{without / 1e6:6,.0f}M instructions, "
              + verdict(f"{extra:+.1%}", "within 2%", extra <= 0.02), flush=True)


def churning(build: Path) -> None:
    """valgrind takes minutes over this much new code, so it is timed."""
    heading("luacheck on itself, which compiles without pause; least CPU of 15")
    counted = lua(build, "luajit", "-lcount", *LUACHECK, expect=r"traces: \d+").output
    sides: List[List[str]] = [LUACHECK, ["-ljitlamp", *LUACHECK]]
    rounds = [[lua(build, "luajit", *side, expect="0.* errors") for side in sides]
              for _ in range(15)]
    without, with_it = (least_cpu(runs) for runs in zip(*rounds))
    extra = with_it.cpu / without.cpu - 1
    row("without the module", without, re.findall(r"traces: .*", counted)[0])
    row("with it", with_it, verdict(f"{extra:+.1%}", "within 10%", extra <= 0.1))


def steps(build: Path) -> None:
    print("\nSingle steps in LuaJIT's traces from which gdb reaches main, with the right registers")
    for name, count in ("spills", 60), ("json", 3):
        with tempfile.NamedTemporaryFile() as listing:
            output = measure(["gdb", "-nx", "-batch", "-ex", "set breakpoint pending on", "-x",
                              TESTS / "steps.py", "--args", "luajit", "-ljitlamp",
                              PROGRAMS / "steps.lua", name, str(count)], [r'"steps": [1-9]'],
                             env={**environment(build, "luajit"), "TRACES": listing.name}).output
        found = json.loads(output.splitlines()[-1])
        print(f"  {name}, {found['traces']} traces".ljust(46) + verdict(
            f"{found['whole']:,} of {found['steps']:,}", "all", found["whole"] == found["steps"]),
            flush=True)


def against_collector(build: Path, label: str, run: Run, snapshot: Path) -> None:
    summary, counted = heap(build, "summary", snapshot), int(run.output.split()[-1])
    error = summary["total_size"] / counted - 1
    row(label, run, f"{summary['nodes']:,} objects, " +
        verdict(f"{error:+.2%}", "within 10%", abs(error) <= 0.1))


def totals(build: Path) -> None:
    heading("Filling a heap and taking a snapshot; its total against collectgarbage")
    with tempfile.TemporaryDirectory() as directory:
        snapshot = Path(directory, "heap")
        for runtime in RUNTIMES:
            for kind, count in (("nothing", 0), ("records", 100_000), ("records", 1_000_000),
                                ("closures", 1_000_000), ("emptied", 100_000),
                                ("coroutines", 100_000)):
                run = lua(build, runtime, PROGRAMS / "mixture.lua", kind, count, snapshot,
                          expect=r"^\d+$")
                against_collector(build, f"{runtime}, {kind}", run, snapshot)
            run = lua(build, runtime, PROGRAMS / "lint.lua", snapshot, *LUACHECK[1:],
                      expect=r"\n\d+$")
            against_collector(build, f"{runtime}, luacheck", run, snapshot)


def leaks(build: Path) -> None:
    print("\nPlanted leaks that `heap suspects` names with their holder")
    with tempfile.TemporaryDirectory() as directory:
        snapshot = Path(directory, "heap")
        for runtime in RUNTIMES:
            named = 0
            for kind, (piles_up, holder) in LEAKS.items():
                lua(build, runtime, PROGRAMS / "leaks.lua", kind, 20_000, snapshot, snapshot)
                named += any(suspect["class"].startswith(piles_up) and
                             holder in [step["edge"] for step in suspect["path"]]
                             for suspect in heap(build, "suspects", snapshot)["suspects"][:1])
            print(f"  {runtime:44}" + verdict(f"{named} of {len(LEAKS)} kinds", "5", named >= 5),
                  flush=True)
