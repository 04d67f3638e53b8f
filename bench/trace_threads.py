"""What tracing costs a host with many threads, and the durations of one with coroutines."""
import json
import re
import subprocess
import tempfile
from pathlib import Path
from typing import Dict, Tuple

from measure import Run, best_in_turn, heading, measure, row, verdict
from trace_costs import SOURCES, compile_to


def crowd_program(build: Path) -> Path:
    return compile_to(build / "trace-costs" / "crowd", build, "gcc", SOURCES / "crowd.c")


def run_crowd(program: Path, threads: int, is_traced: bool) -> Run:
    with tempfile.TemporaryDirectory() as directory:
        variables = ["JITLAMP_TRACE=*", f"JITLAMP_TRACE_FILE={directory}/t"] if is_traced else []
        return measure(["env", *variables, program, str(threads)], expect=[r"\d+ KB"])


def kilobytes_a_thread(program: Path, threads: int) -> float:
    traced, plain = (int(re.findall(r"(\d+) KB", run_crowd(program, threads, is_traced).output)[0])
                     for is_traced in (True, False))
    return (traced - plain) / threads


def crowd(build: Path) -> None:
    program = crowd_program(build)
    heading("Threads with two spans each")
    plain, few, many = best_in_turn(3, lambda: run_crowd(program, 10_000, False),
                                    lambda: run_crowd(program, 1000, True),
                                    lambda: run_crowd(program, 10_000, True))
    row("10,000, not traced", plain)
    row("1,000", few)
    growth = many.cpu / few.cpu
    row("10,000", many, verdict(f"{growth:.1f}x the CPU", "12x", growth <= 12))
    size = kilobytes_a_thread(program, 10_000)
    print("  " + verdict(f"{size:.0f} KB of address space for each", "128 KB", size <= 128))


def count_right_durations(build: Path, scene: str) -> Tuple[int, int]:
    """An exit's result names its coroutine, and so the entry that it must be timed from."""
    with tempfile.TemporaryDirectory() as directory:
        trace, host = Path(directory, "t"), build / "tests/tracing/trace_coroutines"
        measure([build / "jitlamp", "trace", "record", "-o", trace, host, scene])
        printed = subprocess.check_output(
            [build / "jitlamp", "trace", "print", "--json", "-e", "!web:schedule", trace])
    entered: Dict[Tuple[str, str], int] = {}
    right = spans = 0
    for event in map(json.loads, printed.splitlines()):
        key = event["site"], event["text"]
        if event["type"] == "entry":
            entered[key] = event["time"]
            spans += 1
        elif event["type"] == "exit":
            right += entered.pop(key, None) == event["time"] - event["duration"]
    return right, spans


def coroutines(build: Path) -> None:
    print("\nSpans over 50 coroutines")
    for scene, label in (("apart", "on one thread"), ("moving", "moving between threads"),
                         ("sharing_own", "copied in and out of the thread's stack")):
        right, spans = count_right_durations(build, scene)
        print("  " + verdict(f"{label}: {right:,} of {spans:,} durations are right", "all",
                             right == spans > 0))
