"""The CPython adapter, as pip installs it, on Debian's 3.11 and conda-forge's 3.14."""
import json
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, Callable, Dict, Iterator, NamedTuple, Optional, Union

from measure import (Failed, Run, absent, best_in_turn, from_conda, heading, measure, ratio, row,
                     verdict, version_of)

ROOT = Path(__file__).resolve().parent.parent
RECORDS = ROOT / "bench/python_records.py"
PROGRAMS = ROOT / "tests/adapters/python/programs"
OBJECTS = 3_000_000
SHAPES = ["records", "rows", "chain"]


class Python(NamedTuple):
    program: str
    build: Path
    directory: Path  # has the package, and takes the snapshot

    @property
    def snapshot(self) -> Path:
        return self.directory / "bench.heapsnapshot"

    @property
    def name(self) -> str:
        return f"CPython {version_of(self.program)}"

    def run(self, *arguments: Union[str, Path], expect: str = "") -> str:
        self.snapshot.unlink(missing_ok=True)
        return measure([self.program, *arguments, self.snapshot], [expect],
                       {"PYTHONPATH": str(self.directory)}).output

    def ask(self, command: str, snapshot: Optional[Path] = None) -> Any:
        return json.loads(measure([self.build / "jitlamp", "heap", command, "--json",
                                   snapshot or self.snapshot], [r"^\{"]).output)


def install(program: str, directory: Path) -> None:
    """From a copy, since pip builds in the source."""
    for part in ("adapters/python", "include", "src"):
        shutil.copytree(ROOT / part, directory / "source" / part,
                        ignore=shutil.ignore_patterns("build"))
    done = subprocess.run([program, "-m", "pip", "install", "--no-index", "--no-build-isolation",
                           "--target", directory / "site", directory / "source/adapters/python"],
                          capture_output=True, text=True)
    if done.returncode:
        raise Failed(f"pip did not install the adapter for {program}:\n{done.stderr[-4000:]}")


def pythons(build: Path) -> Iterator[Python]:
    newer = from_conda(build, "python=3.14 python-gil pip setuptools pandas pyarrow-core", "python",
                       "BENCH_PYTHON")
    if not newer:
        absent("CPython 3.14", "install micromamba, or name one in BENCH_PYTHON")
    for program in [sys.executable, newer] if newer else [sys.executable]:
        with tempfile.TemporaryDirectory() as directory:
            install(program, Path(directory))
            yield Python(program, build, Path(directory, "site"))


def side(python: Python, shape: str, objects: int, mode: str) -> Callable[[], Run]:
    """Each side measures its own call, so building the heap is not counted."""
    def run() -> Run:
        cost = json.loads(python.run(RECORDS, shape, str(objects), mode, expect=r'^\{"cpu"'))
        return Run(cost["wall"], cost["cpu"], cost["extra_bytes"], "")
    return run


def against_loop(python: Python) -> None:
    heading(f"{python.name}, {OBJECTS:,} objects, best of 5")
    for shape in SHAPES:
        loop, few, ours = best_in_turn(5, side(python, shape, OBJECTS, "loop"),
                                       side(python, shape, OBJECTS // 10, "snapshot"),
                                       side(python, shape, OBJECTS, "snapshot"))
        if python.ask("summary")["nodes"] < OBJECTS:
            raise Failed(f"the snapshot of {shape} lacks objects")
        each, growth = ours.peak_bytes / OBJECTS, ours.cpu / few.cpu
        row(f"{shape}: a loop over gc.get_referents", loop)
        row(f"{shape}: jitlamp.heap_snapshot", ours, ratio(loop.cpu / ours.cpu, "less CPU", 4))
        print("    " + verdict(f"{each:.1f} bytes an object", "32", each <= 32) + ".",
              verdict(f"{growth:.1f}x the CPU of a tenth as many", "12x", growth <= 12), flush=True)


def against_tracemalloc(python: Python) -> None:
    for shape in SHAPES:
        traced = json.loads(python.run("-X", "tracemalloc", RECORDS, shape, str(OBJECTS // 10),
                                       "snapshot", expect=r'^\{"cpu"'))["traced"]
        error = python.ask("summary")["total_size"] / traced - 1
        print(f"  {shape}: the total against tracemalloc's {traced / 1e6:.1f} MB:",
              verdict(f"{error:+.1%}", "10%", abs(error) <= 0.1), flush=True)


def planted_leaks(python: Python) -> None:
    patterns: Dict[str, str] = json.loads((PROGRAMS / "leaks.json").read_text())
    named = []
    for kind, pattern in patterns.items():
        python.run(PROGRAMS / "leaks.py", kind, "20000")
        if any(re.search(pattern, suspect["text"], re.DOTALL)
               for suspect in python.ask("suspects")["suspects"]):
            named.append(kind)
    print("  planted leaks that `heap suspects` names with their holder:",
          verdict(f"{len(named)} of {len(patterns)}", "5", len(named) >= 5), flush=True)


def snapshots(build: Path) -> None:
    for python in pythons(build):
        against_loop(python)
        against_tracemalloc(python)
        planted_leaks(python)


def libraries(build: Path) -> None:
    """Each total is of the whole process, with the imports."""
    for python in pythons(build):
        print(f"\n{python.name}: NumPy and pandas, against tracemalloc and Arrow's allocator")
        counted = json.loads(measure(
            [python.program, "-X", "tracemalloc", PROGRAMS / "libraries.py", python.directory],
            [r'^\{"nothing"'], {"PYTHONPATH": str(python.directory)}).output)
        for kind, size in counted.items():
            total = python.ask("summary", python.directory / f"{kind}.heapsnapshot")["total_size"]
            error = total / size - 1
            print(f"  {kind}: the total against {size / 1e6:.1f} MB:",
                  verdict(f"{error:+.1%}", "10%", abs(error) <= 0.1), flush=True)
