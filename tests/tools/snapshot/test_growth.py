"""Ten times the objects cost about ten times the instructions, whatever the shape of the graph."""
import json
import re
import subprocess

import pytest

from support import BUILD, JITLAMP, run
from tools.snapshot.heaps import heap_json
from tools.snapshot.compare import assert_equal_to_devtools

SHAPES = BUILD / "tests/tools/snapshot/snapshot_shapes"
NAMES = run(SHAPES).split()


def write(shape, items, path):
    with open(path, "wb") as file:
        subprocess.run([SHAPES, shape, str(items)], stdout=file, check=True)
    return path


def instructions(tmp_path, *arguments):
    output = run("valgrind", "--tool=cachegrind", "--cache-sim=no", f"--log-file={tmp_path}/log",
                 f"--cachegrind-out-file={tmp_path}/profile", JITLAMP, "heap", *arguments,
                 "--threads=1", "--json")
    assert json.loads(output)
    return int(re.search(r"(?m)^summary: (\d+)", (tmp_path / "profile").read_text())[1])


def assert_linear(shape, tmp_path, command):
    few, many = (instructions(tmp_path, *command(write(shape, items, tmp_path / "made")))
                 for items in (3000, 30_000))
    assert 5 * few < many <= 12 * few


@pytest.mark.parametrize("shape", NAMES)
def test_the_analysis_with_its_suspects_and_treemap(shape, tmp_path):
    assert_linear(shape, tmp_path, lambda path: ["report", path])
    assert heap_json("summary", tmp_path / "made")["total_size"] == 40 * (2 * 30_000 + 2)


@pytest.mark.parametrize("shape, command", [
    ("list-and-array", lambda path: ["paths", path, "Item"]),
    ("ladder", lambda path: ["shrink", path]),
    ("tree", lambda path: ["diff", path, path, path]),
    ("random", lambda path: ["diff", path, path, "--by-path"]),
    ("array", lambda path: ["top", path, "@3"]),
], ids=["paths", "shrink", "diff", "diff by path", "top"])
def test_the_other_commands(shape, command, tmp_path):
    assert_linear(shape, tmp_path, command)


@pytest.mark.parametrize("shape", ["list-and-array", "ladder", "random", "weak-map"])
def test_the_hard_shapes_equal_devtools(shape, tmp_path):
    assert assert_equal_to_devtools(write(shape, 3000, tmp_path / "made"), "nodes")["nodes"] == 6003


def test_depth_needs_no_stack(tmp_path):
    path = write("ladder", 300_000, tmp_path / "deep")
    output = run("sh", "-c", 'ulimit -s 256; exec "$@"', "sh", JITLAMP, "heap", "paths", path,
                 f"@{4 * 300_000 + 3}")
    assert "(that step, 300,000 times)" in output
