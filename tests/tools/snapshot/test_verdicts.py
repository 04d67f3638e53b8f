"""Verdicts are tried on live programs: each clears the holders that were named, and measures.

`make bench BENCH=heap:leaks` does so for all of the programs in leaks/.
"""
import re
import sys

import pytest

from support import BUILD, JITLAMP, run
from tools.snapshot.heaps import Graph, heap, heap_json
from tools.snapshot.leaks import trial

NODE, PYTHON = trial.node(), trial.python(sys.executable, BUILD / "tests/adapters/python")


@pytest.mark.parametrize("runtime, name, fields, words", [
    (NODE, "two-indexes", ["byId", "byToken"], r"Session is at \S*leaks\.js:\d+\.\n.*\n"
                                               r" +\(\d+ steps in the runtime\).*\n +\.serve"),
    (NODE, "weak-maps", ["history"], "100 Parser objects"),
    (NODE, "vm-contexts", ["request"], "20 contexts hold"),
    (PYTHON, "blocked-threads", [None], r"(?s)60 threads.*worker, from \S*leaks\.py:\d+.*`buffer`"),
    (PYTHON, "numpy-views", ["kept"], "100 numpy.ndarray objects"),
], ids=lambda value: value if isinstance(value, str) and " " not in value else "")
def test_clearing_the_holders_frees_the_suspect(runtime, name, fields, words, tmp_path):
    outcome = trial.run(JITLAMP, runtime, name, "leaky", tmp_path)
    suspect, = outcome.suspects
    assert sorted(holder.get("field") for holder in suspect["holders"]) == fields
    assert re.search(words, suspect["text"]), suspect["text"]
    assert outcome.is_true and suspect["freed_size"] >= 0.8 * suspect["retained_size"]


def test_what_pandas_loads_is_no_suspect_and_resident_memory_is_accounted_for(tmp_path):
    assert trial.run(JITLAMP, PYTHON, "pandas-frames", "healthy", tmp_path).suspects == []
    path, = tmp_path.iterdir()
    found, total = heap_json("suspects", path), heap_json("summary", path)["total_size"]
    assert found["unexplained_size"] == found["resident_size"] - total > 0
    assert "The heap does not explain" in heap("suspects", path)
    assert 'did you mean "pandas.core.frame.DataFrame"' in heap("top", path, "DataFrame", status=1)


def test_node_snapshots_are_compared_in_the_order_in_which_they_were_taken(tmp_path):
    run("node", "-e", """class Leaked {}; globalThis.kept = [];
        for (const round of [8, 9, 10]) {
          for (let left = 100 * round; left--;) kept.push(new Leaked);
          require('v8').writeHeapSnapshot(String(round));
        }""", cwd=tmp_path)
    right, wrong = (heap_json("diff", *names, cwd=tmp_path)
                    for names in (["8", "9", "10"], ["10", "8", "9"]))
    assert wrong.pop("order") == [1, 2, 0] and "order" not in right
    for found in (right, wrong):
        assert [row["added_count"] for row in found["classes"] if row["name"] == "Leaked"] == [900]
    assert re.match(r".*out of order.*\n +8\n +9\n", heap("diff", "9", "8", cwd=tmp_path))


@pytest.mark.parametrize("first_id", [1, 100_001], ids=["from the start", "counting on"])
def test_ids_that_are_renumbered_in_each_file(first_id, tmp_path):
    for name, count, start in (("a", 10, 1), ("b", 12, first_id)):
        graph = Graph()
        for at in range(120):
            graph.hold(graph.top, f"builtin{at}", f"builtin{at}", 10, "closure")
            graph.hold(graph.top, f"name{at}", f"name{at}", 10, "string")
        for at in reversed(range(count)):
            graph.hold(graph.top, at, f"line {at}", 100, "string")
        for at, node in enumerate(graph.nodes):
            node["id"] = start + 2 * at
        graph.write(tmp_path / name)
    assert "ids are renumbered in each file" in heap("diff", "a", "b", cwd=tmp_path)
    row, = heap_json("diff", "a", "b", cwd=tmp_path)["classes"]
    assert (row["added_count"], row["removed_count"]) == (2, 0)


def found_in(graph, tmp_path):
    return heap_json("suspects", graph.write(tmp_path / "made"))


def test_items_of_many_classes_in_two_collections(tmp_path):
    graph = Graph()
    tables = [graph.hold(graph.top, field, "Table", 10) for field in ("byName", "byAge")]
    for at in range(600):
        item = graph.add(f"Event{at % 60}", 100)
        for table in tables:
            graph.link(table, item, at)
    suspect, = found_in(graph, tmp_path)["suspects"]
    assert (suspect["count"], suspect["freed_size"]) == (600, 60_000)
    assert [holder["field"] for holder in suspect["holders"]] == ["byName", "byAge"]


def test_a_chain_whose_links_lie_far_apart(tmp_path):
    graph = Graph()
    node = graph.top
    for _ in range(40):
        node = graph.hold(node, "older", "Version", 1000)
        for level in range(12):
            node = graph.hold(node, "inner", f"Wrapper{level}", 1)
    suspect, = found_in(graph, tmp_path)["suspects"]
    assert (suspect["class"], suspect["count"], suspect["freed_size"]) == ("Version", 40, 40_480)


def test_too_many_holders_are_admitted(tmp_path):
    graph = Graph()
    rows = [graph.add("Row", 100_000) for _ in range(50)]
    for index in range(10):
        table = graph.hold(graph.top, f"index{index}", f"Index{index}", 10)
        for at, row in enumerate(rows):
            graph.link(table, row, at)
    suspect, = found_in(graph, tmp_path)["suspects"]
    assert suspect["freed_size"] == 0 and "There are more holders" in suspect["text"]


@pytest.mark.parametrize("file, size, is_suspect", [
    ("/app/node_modules/mime/index.js", 20_000, False),
    ("/app/node_modules/mime/index.js", 50_000, True),
    ("/app/mime.js", 20_000, True)])
def test_a_librarys_small_table_is_taken_to_date_from_start_up(file, size, is_suspect, tmp_path):
    graph = Graph()
    lookup = graph.hold(graph.top, "lookup", "lookup", 10, "closure")
    shared = graph.link(lookup, graph.add("lookup", 10, "code"), "shared", "internal")
    graph.link(shared, graph.add(file, 10, "code"), "script", "internal")
    graph.locations.append((lookup, 7, 0, 0))
    scope = graph.link(lookup, graph.add("system / Context", 10), "context", "internal")
    table = graph.link(scope, graph.add("Map", 10), "types", "context")
    for at in range(100):
        graph.hold(table, at, "Type", size)
    found = found_in(graph, tmp_path)
    assert len(found["suspects"]) == is_suspect
    assert found["library_size"] == (0 if is_suspect else 100 * size)
    assert ("start-up" in heap("suspects", tmp_path / "made")) != is_suspect


def test_much_that_is_unreachable_is_told(tmp_path):
    graph = Graph()
    graph.hold(graph.add("Table", 1000), 0, "Row", 3000)
    assert found_in(graph, tmp_path)["unreachable_size"] == 4000
    assert "4.0 kB, 100% of the heap, is unreachable" in heap("suspects", tmp_path / "made")


@pytest.mark.parametrize("wanted, near", [
    ("Order", '"shop.Order" or "shop.OrderLine"'), ("ordre", '"shop.Order"'),
    ("Line", '"shop.OrderLine"'), ("Invoice", None)])
def test_a_name_that_matches_nothing_gets_near_ones(wanted, near, tmp_path):
    graph = Graph()
    graph.hold(graph.top, "order", "shop.Order", 10)
    graph.hold(graph.top, "line", "shop.OrderLine", 20)
    message = heap("paths", graph.write(tmp_path / "made"), wanted, status=1)
    assert (f"did you mean {near}?" if near else "lists the classes") in message
