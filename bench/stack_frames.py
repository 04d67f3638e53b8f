"""The frames of real programs at random stops, against gdb's at the same stops."""
import collections
import sys
import tempfile
from pathlib import Path
from typing import Counter

from measure import verdict

sys.path.append(str(Path(__file__).resolve().parent.parent / "tests"))
from tools.generated import stops  # noqa: E402

KINDS = (stops.SAME, stops.CONFIRMED, stops.UNSETTLED, stops.SUBROUTINE, stops.WRONG)
TITLES = ("as gdb's", "ours right", "unsettled", "subroutine", "wrong")


def print_counts(label: str, counts: Counter[str]) -> None:
    print(f"  {label:12}" + "".join(f"{counts[kind]:12,}" for kind in KINDS), flush=True)


def against_gdb(build: Path, count: int = 1000) -> None:
    print(f"\nFrames at {count:,} random stops. Where they differ from gdb's, a single-stepped "
          f"record judges\n  {'':12}"
          + "".join(f"{title:>12}" for title in TITLES))
    total: Counter[str] = collections.Counter()
    with tempfile.TemporaryDirectory() as name:
        workloads = stops.workloads(build, Path(name))
        for label, workload in workloads.items():
            found = list(stops.verdicts(build / "jitlamp", workload, count // len(workloads),
                                        Path(name)))
            counts = collections.Counter(each.kind for each in found)
            print_counts(label, counts)
            total += counts
            for each in found:
                if each.kind == stops.WRONG:
                    print(each.detail, file=sys.stderr)
    print_counts("all", total)
    missed = total[stops.SUBROUTINE] + total[stops.WRONG]
    print("  " + verdict(f"{missed} stops with a wrong or lost frame", "0", not missed))
