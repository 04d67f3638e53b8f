"""perf's view of generated code, and the cost of throwing through it."""
import os
import re
import sys
import tempfile
from pathlib import Path
from typing import Dict, List, Tuple

from measure import Failed, absent, from_conda, measure, ratio, verdict

sys.path.append(str(Path(__file__).resolve().parent.parent / "tests"))
from listeners import profiles  # noqa: E402

FUNCTIONS = 200
REGISTERED = 40_000
WORK = """fn work{0}(n) {{
    let sum = {0};
    while n > 0 {{
        if n % 3 == 0 {{
            sum = sum + n * n;
        }}
        n = n - 1;
    }}
    return sum;
}}
"""
Place = Tuple[str, int]


def share(good: int, total: int, meaning: str) -> None:
    if not total:
        raise Failed("perf has no sample in generated code")
    print("  " + verdict(f"{good:,} of {total:,} samples, {good / total:.2%}, {meaning}", "99%",
                         good >= 0.99 * total))


def lines_from_gdb(toy: Path, source: Path, places: List[Place]) -> Dict[Place, str]:
    """The oracle is gdb, on another run. It is given no part of the dump."""
    script = source.with_suffix(".gdb")
    script.write_text("break debug_info_remove\nrun\n" + "".join(
        f"info line *((char *) '{source.name}'::{name} + {offset})\n" for name, offset in places))
    output = measure(["gdb", "-nx", "-batch", "-x", script, "--args", toy, source]).output
    found = re.findall(r'(?m)^Line (\d+) of ".*\.toy"', output)
    if len(found) != len(places):
        raise Failed(f"gdb gave {len(found)} lines for {len(places)} addresses:\n{output[-2000:]}")
    return {place: f"{source.name}:{line}" for place, line in zip(places, found)}


def toy_lines(build: Path) -> None:
    print(f"\nperf on the example JIT, with {FUNCTIONS} functions")
    toy = build.resolve() / "examples/toy"
    with tempfile.TemporaryDirectory(dir=build) as name:
        directory = Path(name).resolve()
        source = directory / "work.toy"
        source.write_text(
            "".join(map(WORK.format, range(FUNCTIONS))) + "fn drive() {\n let n = 0;\n"
            " while n < 50000 {\n" + "".join(f"  work{at}(20);\n" for at in range(FUNCTIONS))
            + "  n = n + 1;\n }\n}\nfn main() { drive(); }\n")
        profiles.record(directory, [toy, "--perf-map", "--perf-dump", source])
        profiles.inject(directory)
        perf_map = Path(f"/tmp/perf-{next(directory.glob('jit-*.dump')).stem[4:]}.map")
        ranges = [line.split() for line in perf_map.read_text().splitlines()]
        perf_map.unlink()
        text = profiles.perf(directory, "script", "-G", "-F", "ip,sym,srcline")
        samples = [((function, int(address, 16) - int(start, 16)), symbol, line)
                   for address, symbol, line in re.findall(r"(?m)^ +(\w+) (\S+)\n +(\S+)$", text)
                   for start, length, function in ranges
                   if 0 <= int(address, 16) - int(start, 16) < int(length, 16)]
        stacks = [stack for stack in profiles.stacks(directory) if profiles.is_generated(stack[0])]
        truth = lines_from_gdb(toy, source, sorted({place for place, _, _ in samples}))
    share(sum(symbol == place[0] and line == truth[place] for place, symbol, line in samples),
          max(len(samples), len(stacks)), "have the right function and line")
    share(sum(map(profiles.reaches_main, stacks)), len(stacks), "reach main")


def pcre2_stacks(build: Path) -> None:
    print("\nperf on five of PCRE2's patterns, with derived frames")
    with tempfile.TemporaryDirectory(dir=build) as name:
        directory = Path(name).resolve()
        profiles.record(directory, [build.resolve() / "tests/listeners/pcre2_host", 5000])
        profiles.inject(directory)
        stacks = [stack for stack in profiles.stacks(directory) if profiles.is_generated(stack[0])]
    share(sum(map(profiles.reaches_main, stacks)), len(stacks), "reach main")


def throws(build: Path) -> None:
    def seconds(label: str, mode: str, count: int, runs: int, libgcc: str = "") -> List[float]:
        command = ["env", f"LD_PRELOAD={libgcc}", build / "tests/listeners/throw_host", mode,
                   str(count)]
        best = [min(column) for column in zip(*(
            map(float, measure(list(map(str, command))).output.split()) for _ in range(runs)))]
        print(f"  {f'{label}, {count:,}':36}" + "".join(f"{1e3 * each:11.4f} ms" for each in best))
        return best

    print("\nA throw through a random function; removal in random order\n  " + " " * 36
          + "".join(f"{each:>14}" for each in ("add all", "first throw", "a throw", "remove all")))
    alone = seconds("one registration a function", "alone", REGISTERED, 1)
    few, merged = (seconds("jitlamp", "merged", count, 5)
                   for count in (REGISTERED // 10, REGISTERED))
    print("  " + ratio(alone[2] / merged[2], "cheaper a throw", 100))
    growth = merged[3] / few[3]
    print("  " + verdict(f"{growth:.1f}x the time to remove 10x the functions", "12x",
                         growth <= 12))
    small, large = (int(re.findall(r"Collected : (\d+)", measure(
        ["valgrind", "--tool=callgrind", "--callgrind-out-file=/dev/null",
         "--toggle-collect=jitlamp_jit_remove", build / "tests/listeners/throw_host", "merged",
         str(count)], ["Collected"]).output)[0]) for count in (REGISTERED // 10, REGISTERED))
    print("  " + verdict(f"{large / small:.1f}x the instructions", "12x", large <= 12 * small))
    # From version 13, libgcc keeps its registrations in a tree.
    newer = from_conda(build, "libgcc=16", "../lib/libgcc_s.so.1", "BENCH_LIBGCC")
    if not newer:
        absent("libgcc 16", "install micromamba, or name a libgcc_s.so.1 in BENCH_LIBGCC")
        return
    newer = os.path.normpath(newer)
    alone = seconds("libgcc 16: one a function", "alone", REGISTERED, 5, newer)
    merged = seconds("libgcc 16: jitlamp", "merged", REGISTERED, 5, newer)
    print(f"  {alone[2] / merged[2]:.1f}x cheaper a throw")
