"""What the registry costs a host that no debugger watches."""
import functools
import re
import subprocess
from pathlib import Path
from typing import List

from jit import SLOT_BYTES, host
from measure import best_in_turn, heading, measure, row, verdict

ROUNDS = 5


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
    ratio = runs[1].wall / runs[0].wall
    print("  " + verdict(f"{ratio:.2f}x the baseline's time", "1x", ratio <= 1))
    ratio = each["baseline"] / each["jitlamp"]
    print("  " + verdict(f"1/{ratio:.1f} of the baseline's memory", "1/5", ratio >= 5))

    calls, idle = system_calls(host(build), count), system_calls(host(build), 0)
    ours, ours_idle = (sum(call not in ("brk", "mmap", "munmap") for call in trace)
                       for trace in (calls, idle))
    mallocs = len(calls) - len(idle) - (ours - ours_idle)
    print("  " + verdict(f"{ours - ours_idle} system calls, besides malloc's {mallocs:,}", "none",
                         ours == ours_idle))
