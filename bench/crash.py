"""A crash report, against gdb's `thread apply all bt` on the same core.

The host is that of the debugger tests. Eight threads are each sixteen generated functions deep, and
the functions are spread over all that there are."""
import json
import sys
import tempfile
from pathlib import Path

from jit import gdb_programs, host
from measure import Failed, best_in_turn, best_of, heading, measure, ratio, row, version_of

sys.path.append(str(Path(__file__).resolve().parent.parent / "tests"))
from tools.crash import cores  # noqa: E402

THREADS = 8
DEPTH = 16


def make_core(program: Path, count: int, directory: Path) -> Path:
    def chain(thread: int) -> str:
        return ",".join(str((level * THREADS + thread) * count // (THREADS * DEPTH))
                        for level in range(DEPTH))

    parked = " ".join(f"thread:{chain(thread)},park" for thread in range(1, THREADS))
    command = [str(program), f"add:0:{count} {parked} call:{chain(0)},crash"]
    try:
        return cores.kernel_core(command, directory)
    except cores.NoCore:
        return cores.gdb_core(command, directory)


def against_gdb(build: Path, count: int = 100_000) -> None:
    program, last = host(build), r"(?s)\bf0\b.* main "
    debuggers = gdb_programs(build)
    with tempfile.TemporaryDirectory() as directory:
        core = make_core(program, count, Path(directory))
        heading(f"A core with {count:,} functions and {THREADS} threads")
        ours = [build / "jitlamp", "crash", program, core]
        report = json.loads(measure([*map(str, ours), "--json"]).output)
        found = cores.differences(report, cores.frames_by_gdb(program, core))
        if found:
            raise Failed(f"the frames differ from gdb's: {found[0]}")
        frames = sum(thread["frame_count"] for thread in report["threads"])
        for gdb in debuggers:
            peer, run = best_in_turn(
                5, lambda: measure([gdb, "-nx", "-batch", "-ex", "thread apply all bt", program,
                                    core], [last]),
                lambda: measure([*map(str, ours)], [last]))
            row(f"gdb {version_of(gdb)}, thread apply all bt", peer)
            row(f"jitlamp crash, the same {frames} frames", run,
                ratio(peer.wall / run.wall, "sooner", 5))


def growth(build: Path) -> None:
    heading("Crash reports as the functions grow")
    for name, label in (("host", "merged"), ("host_plain", "one object each")):
        for count in (100_000, 1_000_000):
            with tempfile.TemporaryDirectory() as directory:
                program = host(build, name)
                core = make_core(program, count, Path(directory))
                row(f"{count:,} functions, {label}", best_of(
                    3, lambda: measure([build / "jitlamp", "crash", program, core], [" f0 "])))
