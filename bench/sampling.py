"""`jitlamp profile`: what it costs, against perf and py-spy, and how right it is."""
import contextlib
import ctypes
import os
import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Dict, Iterator, List

from measure import (ROOT, Command, Failed, Run, absent, from_conda, heading, measure, ratio, row,
                     verdict)

sys.path.append(str(ROOT / "tests"))
from tools.profile import samples  # noqa: E402

PR_SET_CHILD_SUBREAPER = 36
FUNCTIONS = 8000
MANY_FUNCTIONS = "".join(
    f"function f{at}(n) {{ let sum = {at}; while (n--) sum = (sum * 31 + n) % {at + 7};"
    f" return sum; }}\n" for at in range(FUNCTIONS)) + f"""
const all = [{", ".join(f"f{at}" for at in range(FUNCTIONS))}];
for (let round = 0; round < 30; round++) for (const each of all) each(1500);
process.on('exit', () => {{
    const used = process.cpuUsage();
    console.log(`used ${{used.user + used.system}}`);
}});
"""
Commands = Dict[str, List[Any]]


@contextlib.contextmanager
def split_commands(build: Path) -> Iterator[Commands]:
    with tempfile.TemporaryDirectory(dir=build) as folder:
        yield samples.split_commands(Path(folder))


@contextlib.contextmanager
def running(command: Command) -> Iterator[str]:
    """Gives its id, once it has had time to start and to compile its hot code."""
    with subprocess.Popen([*command, "600000"], stdout=subprocess.DEVNULL) as process:
        try:
            time.sleep(1)
            yield str(process.pid)
        finally:
            process.kill()


def without_node(run: Run) -> Run:
    return run._replace(cpu=run.cpu - int(re.findall(r"used (\d+)", run.output)[0]) / 1e6)


def with_orphans(command: Command, expect: List[str]) -> Run:
    """perf script has addr2line do most of its work, and does not wait for it to exit."""
    prctl = ctypes.CDLL(None).prctl
    prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    run = measure(command, expect)
    prctl(PR_SET_CHILD_SUBREAPER, 0, 0, 0, 0)
    with contextlib.suppress(ChildProcessError):
        while True:
            usage = os.wait3(0)[2]
            run = run._replace(cpu=run.cpu + usage.ru_utime + usage.ru_stime)
    return run


def against_perf(build: Path) -> None:
    heading(f"The tools' own CPU up to a report, on node with {FUNCTIONS:,} functions, at 99 Hz")
    with tempfile.TemporaryDirectory(dir=build) as folder, contextlib.chdir(folder):
        Path("many.js").write_text(MANY_FUNCTIONS)
        perf = ["perf", "--buildid-dir", str(Path(folder, "ids"))]
        steps = {
            "perf record --call-graph dwarf": without_node(measure(
                [*perf, "record", "-k", "mono", "-e", "cpu-clock:u", "-F", "99", "--call-graph",
                 "dwarf", "--", "node", "--perf-prof", "many.js"], ["used"])),
            "perf inject --jit": measure(
                [*perf, "inject", "--jit", "-i", "perf.data", "-o", "all"]),
            "perf script": with_orphans([*perf, "script", "-i", "all"], [r"f\d+ "])}
        ours = without_node(with_orphans(
            [build / "jitlamp", "profile", "-o", "flame.html", "--", "node", "many.js"],
            ["used", r" f\d+ .*many\.js"]))
    for label, step in steps.items():
        row(label, step)
    row("jitlamp profile", ours,
        ratio(sum(step.cpu for step in steps.values()) / ours.cpu, "less CPU", 30))


def split_verdict(found: Any, *names: str) -> str:
    """With three deviations, one in some 400 runs of a sampler that is right would miss."""
    share, deviation = found.split(*names)
    return verdict(f"{share:.1%} for 25%", f"{3 * deviation:.1%} either way",
                   abs(share - 0.25) <= 3 * deviation)


def runtimes(build: Path) -> None:
    print("\nStacks that reach their thread's entry, and a known split of time, at 499 Hz")
    julia = from_conda(build, "julia=1.12", "julia", "BENCH_JULIA")
    with split_commands(build) as commands:
        commands["PCRE2"] = [build / "tests/listeners/pcre2_host"]
        if julia:
            commands["Julia"] = ["env", "ENABLE_GDBLISTENER=1", julia,
                                 samples.PROGRAMS / "split.jl"]
        else:
            absent("Julia", "install micromamba, or name it in BENCH_JULIA")
        for name, command in commands.items():
            found = samples.profile("--rate", 499, "--", *command, 3000)
            whole = found.whole_share()
            print(f"  {name:12}{found.report['samples']:6,} samples  "
                  f"{verdict(f'{whole:.2%} whole', '99%', whole >= 0.99):44}"
                  f"{split_verdict(found) if name != 'PCRE2' else ''}", flush=True)


def splits(build: Path) -> None:
    print("\nA known split of time in C, at 99 Hz")
    for mode, label in [("inlined", "between inlined functions"),
                        ("periodic", "in work that repeats at 99 Hz"),
                        ("bursts", "between bursts of 0.5 and 1.5 ms")]:
        names = ["inlined_light", "inlined_heavy"] if mode == "inlined" else []
        found = samples.profile("--", samples.WORK, mode, 2500 if mode == "bursts" else 5000, 99)
        print(f"  {label:44}{split_verdict(found, *names)}", flush=True)


def against_py_spy(build: Path, seconds: int = 5) -> None:
    heading(f"The profiler's own CPU on Python with native frames, for {seconds} s at 99 Hz")
    py_spy = from_conda(build, "py-spy", "py-spy", "BENCH_PY_SPY")
    if not py_spy:
        absent("py-spy", "install micromamba, or name it in BENCH_PY_SPY")
        return
    with tempfile.TemporaryDirectory(dir=build) as folder, \
            running([sys.executable, samples.PROGRAMS / "split.py"]) as target:
        output = Path(folder, "stacks.folded")
        runs = []
        profilers: List[Command] = [[py_spy, "record", "--native", "--format", "raw"],
                                    [build / "jitlamp", "profile"]]
        for command in profilers:
            runs.append(measure([*command, "--rate", "99", "--duration", str(seconds), "-o", output,
                                 "-p", target]))
            if "heavy" not in output.read_text():
                raise Failed(f"{command[0]} did not find the work")
            output.unlink()
    row("py-spy record --native", runs[0])
    row("jitlamp profile", runs[1], ratio(runs[0].cpu / runs[1].cpu, "less CPU", 2))


def peak_bytes(build: Path, target: str, seconds: int) -> int:
    """The sum of the peaks of the profiler and of its sampling process."""
    peaks: Dict[str, int] = {}
    with subprocess.Popen([build / "jitlamp", "profile", "--duration", str(seconds), "-p", target],
                          stdout=subprocess.DEVNULL, env=samples.ENVIRONMENT) as process:
        own = str(process.pid)
        while process.poll() is None:
            with contextlib.suppress(OSError, IndexError):
                for each in own, *Path(f"/proc/{own}/task/{own}/children").read_text().split():
                    status = Path(f"/proc/{each}/status").read_text()
                    peaks[each] = 1024 * int(re.findall(r"VmHWM:\s*(\d+)", status)[0])
            time.sleep(0.05)
    if process.returncode or len(peaks) != 2:
        raise Failed("the profiler did not run")
    return sum(peaks.values())


def memory(build: Path, seconds: int = 2) -> None:
    def compare(name: str, command: Command) -> str:
        with running(command) as target:
            peak_bytes(build, target, 1)  # so that both runs find the debug info in the cache
            short, long = (peak_bytes(build, target, each) for each in (seconds, 10 * seconds))
        return (f"  {name:12}{short / 1e6:6.1f} MB{long / 1e6:8.1f} MB  "
                + verdict(f"{long / short:.2f}x", "1.2x", long <= 1.2 * short))

    print(f"\nThe profiler's memory after {seconds} s and after {10 * seconds} s, all at once")
    with split_commands(build) as commands, ThreadPoolExecutor(len(commands)) as pool:
        print("\n".join(pool.map(compare, commands, commands.values())), flush=True)
