"""`jitlamp heap` against Chrome DevTools' engine, and against itself on larger graphs."""
import json
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Any, Callable, Iterable, List, Optional, Tuple

from measure import (Command, Failed, Run, absent, best_in_turn, from_conda, heading, measure,
                     ratio, row, verdict, version_of)

TESTS = Path(__file__).resolve().parent.parent / "tests"
sys.path.insert(0, str(TESTS))
from devtools import oracle  # noqa: E402

PROGRAMS = TESTS / "tools/snapshot/programs"
ORDERS = 595_000  # make 250 MB in node 20
FEW_ITEMS = 500_000
HUGE_ITEMS = 48_000_000
HUGE_ROOM = 5 << 30
ROW = ("name", "count", "shallow_size", "retained_size", "distance")
COLUMNS = ("self_sizes", "dominators", "retained_sizes", "distances")

JULIA_PROGRAM = """
using Profile
mutable struct Order; lines::Vector{Int}; end
const orders = [Order([number]) for number in 1:100_000]
Profile.take_heap_snapshot(ARGS[1])
"""


def test_program(build: Path, name: str) -> Path:
    return build / "tests/tools/snapshot" / f"snapshot_{name}"


def from_node(node: str, program: str, requests: int, path: Path) -> Path:
    measure([node, "--max-old-space-size=8192", PROGRAMS / "run.js", program, str(requests), path])
    if not path.exists():
        raise Failed(f"{node} wrote no snapshot of {program}")
    return path


def from_shape(build: Path, shape: str, items: int, path: Path) -> Path:
    """It is on the disk afterwards, so that no timed run shares the machine with its writing."""
    with open(path, "wb") as file:
        subprocess.run([test_program(build, "shapes"), shape, str(items)], stdout=file, check=True)
    subprocess.run(["sync", path], check=True)
    return path


def heap(build: Path, *arguments: Any) -> Command:
    return [build / "jitlamp", "heap", *map(str, arguments)]


def rows_of(summary: Any) -> List[Tuple[Any, ...]]:
    return sorted(tuple(each[field] for field in ROW) for each in summary["classes"])


def against_devtools(build: Path) -> None:
    with tempfile.TemporaryDirectory(dir=build) as directory:
        path = from_node("node", "orders", ORDERS, Path(directory, "orders.heapsnapshot"))
        subprocess.run(["sync", path], check=True)
        heading(f"Summary of a {path.stat().st_size / 1e6:.0f} MB snapshot from node "
                f"{version_of('node')}, best of 3")
        sides = [oracle.command(build, "summary", path), heap(build, "summary", path, "--json"),
                 heap(build, "summary", path, "--json", "--threads=1"),
                 heap(build, "suspects", path)]
        theirs, ours, alone, suspects = best_in_turn(
            3, *(partial(measure, side, ["Order"]) for side in sides))
    if rows_of(json.loads(ours.output)) != rows_of(json.loads(theirs.output)):
        raise Failed("the class rows differ from DevTools'")
    row("DevTools' engine", theirs)
    row("jitlamp heap summary, the same rows", ours,
        f"{ratio(theirs.wall / ours.wall, 'sooner', 10)}. "
        f"{ratio(theirs.peak_bytes / ours.peak_bytes, 'less memory', 5)}")
    row("  on one thread", alone, ratio(theirs.wall / alone.wall, "sooner", None))
    row("jitlamp heap suspects", suspects)


def summary_of_shape(build: Path, items: int, path: Path) -> Run:
    return measure(heap(build, "summary", path), [f" in {2 * items + 3:,} objects"])


def growth(build: Path, shapes: Iterable[str] = ()) -> None:
    counts = (FEW_ITEMS, 10 * FEW_ITEMS)
    heading(f"Summary of {2 * counts[1]:,} objects, against {2 * counts[0]:,}, best of 3")
    with tempfile.TemporaryDirectory(dir=build) as directory:
        for shape in shapes or measure([test_program(build, "shapes")]).output.split():
            few, many = best_in_turn(3, *(
                partial(summary_of_shape, build, items,
                        from_shape(build, shape, items, Path(directory, str(items))))
                for items in counts))
            time, memory = many.wall / few.wall, many.peak_bytes / few.peak_bytes
            row(shape, many, f"{verdict(f'{time:.1f}x the time', '14x', time <= 14)}. "
                             f"{verdict(f'{memory:.1f}x the memory', '11x', memory <= 11)}")


def huge(build: Path) -> None:
    if shutil.disk_usage(build).free < HUGE_ROOM:
        absent("Room for a file of over 4 GB", f"free {HUGE_ROOM >> 30} GiB under {build}")
        return
    with tempfile.TemporaryDirectory(dir=build) as directory:
        path = from_shape(build, "list-and-array", HUGE_ITEMS, Path(directory, "huge"))
        size = path.stat().st_size
        if size <= 1 << 32:
            raise Failed(f"the huge file has only {size} bytes")
        heading(f"A file of {size / 1e9:.1f} GB, with {2 * HUGE_ITEMS:,} objects")
        sides: List[Tuple[str, Callable[[], Run]]] = [
            ("summary", partial(summary_of_shape, build, HUGE_ITEMS, path)),
            ("suspects", partial(measure, heap(build, "suspects", path), [f"{HUGE_ITEMS:,} Item"])),
            ("shrink", partial(measure, heap(build, "shrink", path), ["Wrote"]))]
        for name, side in sides:
            run = side()
            share = run.peak_bytes / size
            figure = f"{share:.2f}x its size"
            row(f"jitlamp heap {name}", run,
                verdict(figure, "under 1x", share < 1) if name != "shrink" else figure)


def count_differences(build: Path, path: Path) -> Tuple[int, int, int]:
    """How many nodes and class rows DevTools has, and how many of those differ here."""
    theirs = oracle.analyse(build, "nodes", path)
    dump = subprocess.run([test_program(build, "dump"), path, "0", "nodes"], check=True,
                          stdout=subprocess.PIPE).stdout
    _, rows, nodes = json.loads(dump)
    wrong = sum(tuple(ours[1:]) != tuple(their) for ours, *their
                in zip(nodes, *(theirs[column] for column in COLUMNS), strict=True))
    our_rows = {(name.encode("latin-1").decode("utf-8", "surrogatepass"), *rest)
                for name, *rest in rows}
    return len(nodes), len(theirs["classes"]), wrong + len(our_rows ^ set(rows_of(theirs)))


def agreement(build: Path) -> None:
    print("\nEvery node's size, dominator, retained size and distance, and every class row",
          flush=True)
    newest = from_conda(build, "nodejs=26", "node", "BENCH_NODE")
    julia = from_conda(build, "julia=1.12", "julia", "BENCH_JULIA")
    sources: List[Tuple[str, Optional[str], str]] = [
        ("node", "node", ""), ("node", newest, "BENCH_NODE"), ("Julia", julia, "BENCH_JULIA")]
    with tempfile.TemporaryDirectory(dir=build) as directory:
        path = Path(directory, "real.heapsnapshot")
        for name, program, variable in sources:
            if not program:
                absent(f"A recent {name}", f"install micromamba, or name one in {variable}")
                continue
            if name == "node":
                from_node(program, "zoo", 20_000, path)
            else:
                measure([program, "--startup-file=no", "-e", JULIA_PROGRAM, path])
            nodes, classes, wrong = count_differences(build, path)
            path.unlink()
            figure = f"{nodes:,} nodes and {classes:,} rows, of which {wrong} differ from DevTools'"
            print(f"  {name} {version_of(program)}: {verdict(figure, '0', not wrong)}", flush=True)
            if wrong:
                raise Failed(f"{name}'s heap differs from DevTools'")
