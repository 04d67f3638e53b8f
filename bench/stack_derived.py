"""How many stops in code with derived frames give a stack that reaches main.

The programs and the single-stepping verifier are those of tests/derive."""
import sys
import tempfile
from pathlib import Path
from typing import Sequence

from measure import Failed, verdict

# This folder has a module named derive too, so that package goes by its whole name.
ROOT = Path(__file__).resolve().parent.parent
sys.path += [str(ROOT), str(ROOT / "tests")]
from tests.derive import stops  # noqa: E402

FUNCTIONS = 16
CORES = 1000
TARGET = 0.99


def share(label: str, count: stops.Count) -> None:
    if count.wrong:
        raise Failed(f"{label}: {count.wrong:,} wrong frames")
    print(f"  {label:52}" + verdict(
        f"{count.whole:,} of {count.stops:,}, {count.whole / count.stops:.2%}", f"{TARGET:.0%}",
        count.whole >= TARGET * count.stops), flush=True)


def both_ways(build: Path, label: str, commands: Sequence[Sequence[str]]) -> None:
    steps = stops.total([stops.count_steps(command) for command in commands])
    share(f"{label}: all steps, with a true frame", steps)
    share(f"{label}: random cores, reaching main", stops.total(
        [stops.count_cores(build, command, steps.stops // CORES) for command in commands]))


def reaching_main(build: Path) -> None:
    print("\nStops in code with no unwind table, judged by single-stepping")
    with tempfile.TemporaryDirectory() as directory:
        both_ways(build, "Jump tables", [
            [str(program), "0"]
            for program in stops.switch_programs(build, Path(directory), FUNCTIONS)])
    both_ways(build, "PCRE2", [[str(build / "tests/derive/verify_pcre2")]])
