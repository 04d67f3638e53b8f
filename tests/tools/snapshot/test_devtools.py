"""Every node's dominator, sizes, distance and class, and every class row, equal DevTools'."""
import json
import re

import pytest

from devtools import oracle
from support import BUILD
from tools.snapshot.browser import Browser
from tools.snapshot.heaps import PROGRAMS, Graph, from_node, heap, heap_json
from tools.snapshot.compare import ROW, assert_equal_to_devtools, dump
from tools.snapshot.tangles import tangle


@pytest.fixture(scope="module")
def zoo(tmp_path_factory):
    return from_node(tmp_path_factory.mktemp("zoo"), "zoo", 600, rounds=2)


def test_a_node_heap(zoo):
    theirs = assert_equal_to_devtools(zoo[1])
    names = [row["name"] for row in theirs["classes"]]
    assert names.count("Twin") == 2 and "{item, next}" in names
    assert sum("pair in WeakMap" in name for edges in theirs["references"]
               for _, name, _ in edges) > 4000

    summary = heap_json("summary", zoo[1])
    assert [summary[key] for key in ("nodes", "edges", "total_size")] == [
        theirs[key] for key in ("nodes", "edges", "total_size")]
    assert sorted([row[key] for key in ROW[1:]] for row in summary["classes"]) == sorted(
        [row[key] for key in ROW[1:]] for row in theirs["classes"])
    assert sorted(re.findall(r"Twin \(.*/(zoo.js:\d+):\d+\)",
                             heap("summary", zoo[1], "--top=1000"))) == ["zoo.js:4", "zoo.js:6"]


def test_a_difference_of_node_heaps(zoo):
    fields = ("added_count", "removed_count", "added_size", "removed_size")
    ours = heap_json("diff", *zoo)
    assert ours["compared_by"] == "id"
    rows = [row for row in ours["classes"] if row["added_count"] or row["removed_count"]]
    theirs = oracle.analyse(BUILD, "diff", *zoo)

    def comparable(rows):
        return sorted((row["name"] if row["name"].isalnum() else "", *map(row.get, fields))
                      for row in rows if "\\x" not in row["name"] and row["name"].isprintable())

    assert len(rows) == len(theirs) > 20
    assert comparable(rows) == comparable(theirs)


def test_a_chromium_heap(tmp_path):
    with Browser(tmp_path) as browser:
        browser.open(PROGRAMS / "tabs.html")
        path = browser.write_snapshot(tmp_path / "tabs.heapsnapshot")
    theirs = assert_equal_to_devtools(path)
    assert {row["name"]: row["count"] for row in theirs["classes"]}["Detached <div>"] >= 450
    suspect = heap_json("suspects", path)["suspects"][0]
    assert (suspect["class"], suspect["count"]) == ("Tab", 450)
    assert "closedTabs" in suspect["text"]


@pytest.mark.parametrize("seed", range(12))
def test_a_tangle(seed, tmp_path):
    assert_equal_to_devtools(tangle(seed, tmp_path / "tangle"))


def test_the_root_may_be_last(tmp_path):
    graph = Graph(has_top=False)
    root = graph.add("", 0, "synthetic")
    graph.nodes[0].update(type="object", name="Only", self_size=8)
    graph.link(root, 0, 1)
    theirs = assert_equal_to_devtools(graph.write(tmp_path / "last", root_index=7))
    assert theirs["dominators"] == [1, 1]


def test_rows_that_devtools_would_lose_to_a_repeated_name_are_joined(tmp_path):
    graph = Graph()
    graph.hold(graph.top, "a", "Twice", 10)
    graph.hold(graph.top, "b", "Again", 20)
    path = tmp_path / "repeated"
    path.write_text(json.dumps(graph.document()).replace("Again", "Twice"))
    assert ("Twice", 2, 30, 30, 2) in dump(path, "summary")[1]


def test_sizes_and_ids_past_32_bits_where_devtools_wraps(tmp_path):
    graph = Graph()
    owner = graph.hold(graph.top, "owner", "Owner", 3 << 30, id=140601106350096)
    graph.link(owner, graph.add("", 3 << 30, "array"), "elements", "internal")
    graph.hold(owner, "blob", "Blob", 5 << 32)
    totals, rows, nodes = dump(graph.write(tmp_path / "wide"), "nodes")
    assert totals[2] == 16 + (26 << 30)
    assert nodes[owner] == [140601106350096, 6 << 30, graph.top, 26 << 30, 2]
    assert ("Blob", 1, 5 << 32, 5 << 32, 3) in rows
