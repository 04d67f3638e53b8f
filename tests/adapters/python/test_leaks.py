"""`jitlamp heap` names planted leaks, and its sizes are tracemalloc's."""
import json
import re

import pytest

from adapters.python.snapshots import ENVIRONMENT, PROGRAMS, PYTHON, python
from support import run
from tools.snapshot.heaps import heap, heap_json

REQUESTS = 4000
LEAKS = json.loads((PROGRAMS / "leaks.json").read_text())


def serve(directory, kind, rounds=1):
    paths = [directory / f"{at}.heapsnapshot" for at in range(rounds)]
    python(PROGRAMS / "leaks.py", kind, REQUESTS, *paths)
    return paths


@pytest.mark.parametrize("kind", LEAKS)
def test_suspects_names_the_leak_and_its_holder(kind, tmp_path):
    suspect, = heap_json("suspects", *serve(tmp_path, kind))["suspects"]
    assert suspect["count"] == REQUESTS
    assert re.search(LEAKS[kind], suspect["text"], re.DOTALL), suspect["text"]


def test_a_healthy_program_has_no_suspect_and_does_not_grow(tmp_path):
    _, second, third = serve(tmp_path, "healthy", 3)
    assert heap_json("suspects", third)["suspects"] == []
    assert all(row["count"] < 10 for row in heap_json("diff", second, third)["paths"])


@pytest.mark.parametrize("kind, holder", [("cache", "responses"), ("thread", "history"),
                                          ("extension", "C")])
def test_diff_tells_what_grew_and_where(kind, holder, tmp_path):
    paths = serve(tmp_path, kind, 2)
    assert "ids do not hold" in heap("diff", *paths)
    found = heap_json("diff", *paths)
    assert {row["name"]: row["added_count"] for row in found["classes"]}["Request"] == REQUESTS
    largest = found["paths"][0]
    assert largest["count"] == REQUESTS
    assert holder in [step.get("edge") for step in largest["path"]]


def test_each_kind_of_object_is_within_a_tenth_of_what_tracemalloc_counts(tmp_path):
    traced = json.loads(python(PROGRAMS / "sizes.py", tmp_path))
    totals = {kind: heap_json("summary", tmp_path / f"{kind}.heapsnapshot")["total_size"]
              for kind in traced}
    del traced["nothing"]
    assert len(traced) == 32
    assert {kind: totals[kind] - totals["nothing"] for kind in traced} == pytest.approx(traced,
                                                                                        rel=0.1)


GROWING = """
import gc, jitlamp
class Item:
    pass
def make(count):
    items = [Item() for _ in range(count)]
    chain = None
    for number, item in enumerate(items):
        item.peer, chain = items[number * 7919 % count], (number, chain)
    slots = type("Wide", (), {"__slots__": [f"slot{number}" for number in range(count // 10)]})()
    return items, chain, {str(number): {item} for number, item in enumerate(items)}, slots
for count in (0, 1000, 10_000):
    kept = make(count)
    gc.collect()
    jitlamp.heap_snapshot("heap")
"""


def test_ten_times_the_objects_cost_ten_times_the_instructions(tmp_path):
    run("valgrind", "--tool=callgrind", "--toggle-collect=heap_snapshot",
        "--dump-after=heap_snapshot", "--callgrind-out-file=profile", PYTHON, "-S", "-c", GROWING,
        cwd=tmp_path, env={**ENVIRONMENT, "PYTHONMALLOC": "pymalloc"})
    none, few, many = (int(re.search(r"(?m)^summary: (\d+)", path.read_text())[1])
                       for path in sorted(tmp_path.glob("profile.*")))
    assert 8 * (few - none) < many - none <= 11 * (few - none)
