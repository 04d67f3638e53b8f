"""Writing heap snapshots, against node on a graph of the same shape.

Each side measures its own call that writes, so building the heap is not counted. The peak is the
memory that the call adds. Ours counts every page that it touches anew or copies, in both processes
of a fork; node's is the rise of its peak resident size."""
import json
import re
import statistics
import tempfile
from functools import partial
from pathlib import Path
from typing import Callable, List, NamedTuple

from measure import (Command, Failed, Run, absent, from_conda, heading, in_turn, measure, ratio,
                     row, verdict, version_of)

OBJECTS = 3_000_000
SHAPES = ["records", "list", "wide", "tree", "tangle", "table", "weak-map"]
MODES = {"pages": "table of pages", "word": "lent word", "fork": "forked child"}


class Cost(NamedTuple):
    cpu: float
    wall: float
    extra_bytes: int
    pause: float
    edges: int

    def show(self, label: str, note: str = "") -> None:
        row(label, Run(self.wall, self.cpu, self.extra_bytes, ""), note)


def cost_of(command: Command) -> Cost:
    """The command takes a path last. Its file has to be whole, and to hold all its objects."""
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "bench.heapsnapshot")
        figures = json.loads(measure([*command, path], [r'^\{"objects"']).output)
        with open(path, "rb") as file:
            counts = re.search(rb'"node_count":(\d+),"edge_count":(\d+)', file.read(4096))
            file.seek(-8, 2)
            is_whole = file.read().rstrip().endswith(b"]}")
    if not counts or not is_whole or int(counts[1]) < figures["objects"]:
        raise Failed(f"{command} did not write its {figures['objects']} objects")
    return Cost(figures["cpu"], figures["wall"], figures["extra_bytes"], figures["pause"],
                int(counts[2]))


def ours(build: Path, shape: str, count: int, mode: str = "pages") -> Callable[[], Cost]:
    return partial(cost_of, [build / "tests/runtime/heap/heap_workload", shape, str(count), mode])


def median(runs: List[Cost]) -> Cost:
    return statistics.median_low(runs)


def against_node(build: Path) -> None:
    newer = from_conda(build, "nodejs=26", "node", "BENCH_NODE")
    heading(f"Writing {OBJECTS:,} objects: records with a string, a random peer and a detail")
    if not newer:
        absent("node 26", "install micromamba, or name one in BENCH_NODE")
    script = Path(__file__).with_name("heap_records.js")
    peers = []
    for node in ["node", newer] if newer else ["node"]:
        peers.append(cost_of([node, script, str(OBJECTS)]))
        peers[-1].show(f"node {version_of(node)}, {peers[-1].edges / 1e6:.1f}M references",
                       f"{peers[-1].extra_bytes / OBJECTS:.0f} bytes an object")
    runs = in_turn(5, *(ours(build, "records", OBJECTS, mode) for mode in MODES))
    for label, cost in zip(MODES.values(), map(median, runs)):
        each = cost.extra_bytes / OBJECTS
        cost.show(f"jitlamp, {label}, {cost.edges / 1e6:.1f}M references",
                  ratio(min(peers).cpu / cost.cpu, "less CPU than the quicker node", 10))
        print(f"    pauses the host {cost.pause * 1e3:.0f} ms;",
              verdict(f"{each:.1f} bytes an object", "16", each <= 16), flush=True)


def after_a_huge_object(build: Path, count: int = 1_000_000) -> None:
    heading(f"One object of 1,000,000 slots, then {count:,} small ones")
    labels = {"huge": "the huge one", "list": "the small ones", "huge-then-list": "both"}
    runs = in_turn(15, *(ours(build, shape, count) for shape in labels))
    for label, costs in zip(labels.values(), runs):
        median(costs).show(label)
    # The two are meant to be equal, so the target is missed only if both is slower beyond doubt.
    ratios = [(both.cpu - huge.cpu) / small.cpu for huge, small, both in zip(*runs)]
    low, middle, high = statistics.quantiles(ratios)
    print("  CPU for a small object, after the huge one against without:",
          verdict(f"{middle:.2f}x, quartiles {low:.2f}x to {high:.2f}x", "1x within those",
                  low <= 1), flush=True)


def growth(build: Path, count: int = OBJECTS // 10) -> None:
    heading(f"Writing {count:,} objects, and ten times as many")
    for shape in SHAPES:
        few, many = map(median, in_turn(5, *(ours(build, shape, n) for n in (count, 10 * count))))
        time, memory = many.cpu / few.cpu, many.extra_bytes / few.extra_bytes
        few.show(shape)
        many.show("  10x", verdict(f"{time:.1f}x CPU", "12x", time <= 12) + ". "
                  + verdict(f"{memory:.1f}x memory", "11x", memory <= 11))
