"""What the registry costs a host that no debugger watches."""
import functools
import re
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import List, NamedTuple, Optional

from jit import SLOT_BYTES, host
from measure import ROOT, Run, absent, best_in_turn, heading, in_turn, measure, row, verdict

ROUNDS = 5
RELEASE = "0.1.0"
RELEASE_COMMIT = "bc9ebba50098692f9d362a6708d9e7c940bb1247"


def resident_bytes(program: Path, count: int) -> int:
    """The host's own peak. A parent's figure for it would start at the parent's size."""
    with subprocess.Popen([program, f"add:0:{count} wait"], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as process:
        assert process.stdout
        process.stdout.readline()
        status = Path(f"/proc/{process.pid}/status").read_text()
    return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", status)[0])


def system_calls(program: Path, count: int) -> List[str]:
    trace = measure(["strace", program, f"add:0:{count}"], ["done"]).output
    return re.findall(r"(?m)^(\w+)\(", trace)


def unwatched(build: Path, count: int = 1_000_000) -> None:
    heading(f"No debugger, {count:,} functions")
    programs = {"baseline": host(build, "host_plain"), "jitlamp": host(build)}
    runs = best_in_turn(ROUNDS, *(functools.partial(measure, [program, f"add:0:{count}"], ["done"])
                                  for program in programs.values()))
    each = {}
    for (label, program), run in zip(programs.items(), runs):
        added = resident_bytes(program, count) - resident_bytes(program, 0)
        each[label] = added / count - SLOT_BYTES
        row(label, run, f"{run.wall / count * 1e6:.1f} us and {each[label]:.0f} bytes a function")
    time = runs[1].wall / runs[0].wall
    print("  " + verdict(f"{time:.2f}x the baseline's time", "1x", time <= 1))
    saving = each["baseline"] / each["jitlamp"]
    print("  " + verdict(f"1/{saving:.1f} of the baseline's memory", "1/5", saving >= 5))

    calls, idle = system_calls(host(build), count), system_calls(host(build), 0)
    ours, ours_idle = (sum(call not in ("brk", "mmap", "munmap") for call in trace)
                       for trace in (calls, idle))
    mallocs = len(calls) - len(idle) - (ours - ours_idle)
    print("  " + verdict(f"{ours - ours_idle} system calls, besides malloc's {mallocs:,}", "none",
                         ours == ours_idle))


class Tree(NamedTuple):
    source: Path
    build: Path  # has libjitlamp.a


def build_release(build: Path) -> Optional[Tree]:
    """The last release's library, from this repository's history. None if there is none."""
    tree = Tree(build / f"release-{RELEASE}" / "source", build / f"release-{RELEASE}" / "build")
    if (tree.build / "libjitlamp.a").exists():
        return tree
    if not shutil.which("git"):
        return None
    archive = subprocess.run(["git", "-C", ROOT, "archive", RELEASE_COMMIT], capture_output=True,
                             check=False).stdout
    if not archive:
        return None
    tree.source.mkdir(parents=True, exist_ok=True)
    subprocess.run(["tar", "-x", "-C", tree.source], input=archive, check=True)
    measure(["cmake", "-S", tree.source, "-B", tree.build, "-DJITLAMP_TOOLS=OFF",
             "-DJITLAMP_INSTALL=OFF"], ["Build files have been written"])
    measure(["cmake", "--build", tree.build, "--target", "jitlamp_static"],
            ["Linking C static library"])
    return tree


def longest_milliseconds(run: Run) -> float:
    return max(map(float, re.findall(r"longest ([\d.]+) ms", run.output)))


def longest_call(build: Path, count: int = 1_000_000, replaced: int = 300_000) -> None:
    """The work is the same in every round, so the least of the longest calls is the one that the
    machine disturbed least."""
    release = build_release(build)
    heading(f"The longest add or remove, {count:,} functions, {replaced:,} replaced at random")
    trees = {"jitlamp": Tree(ROOT, build)}
    if release:
        trees[f"release {RELEASE}"] = release
    else:
        absent(f"release {RELEASE}", "run this in a clone that has the project's history")
    with tempfile.TemporaryDirectory() as directory:
        programs = [Path(directory, str(number)) for number in range(len(trees))]
        for program, tree in zip(programs, trees.values()):
            subprocess.run(["cc", "-O2", "-pthread", f"-I{tree.source / 'include'}",
                            ROOT / "bench" / "jit_pauses.c", tree.build / "libjitlamp.a", "-ldl",
                            "-o", program], check=True)
        rounds = in_turn(3, *(functools.partial(measure, [program, str(count), str(replaced)],
                                                ["freeing: longest"]) for program in programs))
    best = [min(runs, key=longest_milliseconds) for runs in rounds]
    for label, run in zip(trees, best):
        row(label, run, "; ".join(run.output.splitlines()))
    if release:
        ours, theirs = map(longest_milliseconds, best)
        print("  " + verdict(f"{ours:.1f} ms, 1/{theirs / ours:.0f} of the release's", "1/50",
                             theirs >= 50 * ours))
