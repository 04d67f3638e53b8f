"""The writer's cost is linear in every shape of heap, and its memory is a few bytes an object."""
import json
import re

import pytest

from support import BUILD, run

WORKLOAD = BUILD / "tests/runtime/heap/heap_workload"
SHAPES = ["records", "list", "wide", "tree", "tangle", "table", "weak-map"]


def instructions(shape, count, mode, directory):
    """Those of jitlamp_heap_write, with the host's callbacks."""
    profile = directory / "profile"
    run("valgrind", "--tool=callgrind", "--toggle-collect=jitlamp_heap_write",
        f"--callgrind-out-file={profile}", WORKLOAD, shape, count, mode, directory / "heap")
    return int(re.search(r"(?m)^summary: (\d+)", profile.read_text())[1])


@pytest.mark.parametrize("shape, mode", [*((shape, "pages") for shape in SHAPES),
                                         ("records", "word"), ("tangle", "word")])
def test_instructions(shape, mode, tmp_path):
    few, many = (instructions(shape, count, mode, tmp_path) for count in (6000, 60_000))
    assert 8 * few < many < 10.5 * few


def test_small_objects_cost_no_more_after_a_huge_one(tmp_path):
    huge, small, both = (instructions(shape, 50_000, "pages", tmp_path)
                         for shape in ("huge", "list", "huge-then-list"))
    assert 0.9 * small < both - huge < 1.01 * small


@pytest.mark.parametrize("shape, mode", [(shape, mode) for shape in SHAPES
                                         for mode in ("pages", "word", "fork")])
def test_memory(shape, mode, tmp_path):
    cost = json.loads(run(WORKLOAD, shape, 1_000_000, mode, tmp_path / "heap"))
    (tmp_path / "heap").unlink()
    # A lent word takes 12 bytes, and the entries of weak maps come on top of those.
    most = 26 if (shape, mode) == ("weak-map", "word") else 16
    assert 0 < cost["extra_bytes"] <= most * cost["objects"]
    assert cost["allocations"] < cost["objects"] / 1000
