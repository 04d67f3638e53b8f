"""summary, top, paths and diff, on graphs whose answers can be worked out on paper."""
import re
import shlex

import pytest

from tools.snapshot.heaps import Graph, heap, heap_json, shop

COMMANDS = ["summary", "top", "paths", "diff", "suspects", "shrink", "report"]
TABLE, FIRST_ORDER = 5, 11  # ids in the shop


@pytest.fixture
def path(tmp_path):
    return shop().write(tmp_path / "shop.heapsnapshot")


def steps(group):
    return [(step["edge"], step["class"]) for step in group["path"][1:]]


@pytest.mark.parametrize("command", COMMANDS)
def test_the_example_in_the_help_runs(command, tmp_path):
    assert f"\n  {command} " in heap("--help")
    example = shlex.split(re.search(r"Example:\n  jitlamp heap (.*)", heap(command, "--help"))[1])
    graph = shop()
    graph.hold(graph.top, "session", "Session", 8, id=48213)
    for name in ("server", "huge", "1", "2", "3"):
        graph.write(tmp_path / f"{name}.heapsnapshot")
    assert example[0] == command and heap(*example, cwd=tmp_path)
    assert isinstance(heap_json(*example, cwd=tmp_path), dict)


@pytest.mark.parametrize("arguments, status, message", [
    ([], 2, "Usage: jitlamp heap COMMAND"),
    (["sumary", "FILE"], 2, 'no command "sumary"'),
    (["summary"], 2, "takes one file"),
    (["diff", "FILE"], 2, "two or three files"),
    (["summary", "FILE", "--top", "-1"], 2, "--top takes a number"),
    (["summary", "FILE", "--keep", "5"], 2, "heap summary has no option --keep"),
    (["summary", "FILE", "--fast"], 2, "heap summary --help"),
    (["paths", "FILE", "Ordre"], 1, 'no class "Ordre"'),
    (["top", "FILE", "@4"], 1, "no object @4"),
    (["shrink", "FILE", "-o", "FILE"], 2, "is the snapshot itself"),
    (["shrink", "FILE", "-o", "-"], 2, "name a file for the output"),
    (["report", "-"], 2, "name a file for the output"),
    (["report", "FILE", "-o", "/nowhere/page.html"], 2, "cannot write /nowhere/page.html"),
])
def test_a_mistake_is_named(arguments, status, message, path):
    assert message in heap(*(path if each == "FILE" else each for each in arguments), status=status)


@pytest.mark.parametrize("command", ["shrink", "report"])
def test_a_snapshot_on_standard_input_is_not_overwritten(command, path, tmp_path):
    before = path.read_text()
    with path.open() as file:
        for source in {"stdin": file}, {"input": before}:
            assert "is the snapshot itself" in heap(command, "-", "-o", path, status=2, **source)
    assert path.read_text() == before
    other = Graph().write(tmp_path / "other")
    assert str(other) in heap(command, "-", "-o", other, input=before)


def test_summary(path):
    summary = heap_json("summary", path)
    assert list(summary) == ["nodes", "edges", "total_size", "classes"]
    assert (summary["nodes"], summary["edges"], summary["total_size"]) == (87, 89, 43046)
    assert summary["classes"][1] == {"name": "Order", "count": 42, "shallow_size": 2100,
                                     "retained_size": 42880, "distance": 3}
    assert heap("summary", path, "--top", 2) == (
        "43.0 kB in 87 objects, with 89 references\n\n"
        " retained   share    shallow        count  distance  class\n"
        "  43.0 kB  100.0%       16 B            1         1  global\n"
        "  42.9 kB   99.6%     2.1 kB           42         3  Order\n"
        "... and 4 more (--top N)\n")


def test_top(path):
    def sizes(*arguments):
        return [(row["class"], row["retained_size"])
                for row in heap_json("top", path, *arguments)["objects"]]

    assert sizes("--top=3") == [("global", 43046), ("Table", 39727), ("Order", 1089)]
    assert sizes("Order", "--top=2") == [("Order", 1089), ("Order", 1088)]
    assert len(sizes("--top=1000")) == 86


def test_the_tree_under_an_object_adds_up(path):
    tree = heap_json("top", path, f"@{TABLE}", "--top=2")["tree"]
    assert [(row["depth"], row.get("class"), row["retained_size"]) for row in tree] == [
        (0, "Table", 39727), (1, "Order", 1089), (2, "(string)", 1039), (1, "Order", 1088),
        (2, "(string)", 1038), (1, None, 39727 - 100 - 1089 - 1088)]
    assert tree[-1]["others"] == 35
    assert re.search(r'3    Order @\d+\n.* 4      "note 39" @\d+\n', heap("top", path, TABLE))
    assert len(heap_json("top", path, TABLE, "--depth=1")["tree"]) == 12


def test_the_paths_of_a_class_are_grouped(path):
    table, recent = heap_json("paths", path, "Order")["paths"]
    assert (table["count"], table["retained_size"]) == (40, 42780)
    assert steps(table) == [("orders", "Table"), (39, "Order")]
    assert recent["count"] == 2 and steps(recent)[:2] == [("ui", "View"), ("recent", "List")]
    assert re.search(r"\.orders +-> Table @5\n +\[\*\] +-> Order", heap("paths", path, "Order"))


def test_whatever_a_report_prints_can_be_asked_about(tmp_path):
    graph, long_name = Graph(), "Vector<" + "x" * 200 + ">"
    for at in range(3):
        graph.hold(graph.top, at, "onData", 10, "closure")
        graph.hold(graph.top, at, "system / Cell", 20, "hidden")
    graph.hold(graph.top, "other", "onClose", 30, "closure")
    graph.hold(graph.top, "text", "onData", 40, "string")
    graph.hold(graph.top, "vector", long_name, 50, "native")
    for line in (0, 1):
        graph.locations.append((graph.hold(graph.top, line, "Twin", 60 + line), 7, line, 0))
    path = graph.write(tmp_path / "named")
    for operand, sizes in {"onData()": [10] * 3, "onData": [10] * 3, "system / Cell": [0] * 3,
                           long_name[:128] + "...": [50], long_name: [50], "Twin": [61, 60],
                           "Twin (script 7, line 2:1)": [61]}.items():
        assert [row["shallow_size"] for row in heap_json("top", path, operand)["objects"]] == sizes
    assert long_name[:128] + "...\n" in heap("summary", path)
    assert heap("paths", path, "onData()").startswith("3 objects of onData(), retaining 30 B")
    empty = Graph().write(tmp_path / "empty")
    assert "3 objects of onData(), new" in heap("diff", empty, path, "--top=50")


def test_objects_of_a_files_own_types_go_by_their_names(tmp_path):
    graph = Graph()
    for at in range(3):
        graph.hold(graph.top, at, "Main.Order", 10, "Tuple")
    path = graph.write(tmp_path / "julia", node_types=["synthetic", "object", "Tuple"])
    for operand in ("Main.Order", "(Tuple)"):
        assert heap("paths", path, operand).startswith("3 objects of Main.Order, retaining 30 B")


def test_an_object_has_a_path_for_each_reference_but_its_own(tmp_path):
    graph = shop()
    order = FIRST_ORDER // 2
    graph.link(order + 1, order, "owner")
    graph.link(graph.top, order, "peek", "weak")
    found = heap_json("paths", graph.write(tmp_path / "shop"), f"@{FIRST_ORDER}")
    assert [steps(group) for group in found["paths"]] == [
        [("orders", "Table"), (0, "Order")], [("ui", "View"), ("recent", "List"), (0, "Order")]]


def test_what_only_weak_references_reach(tmp_path):
    graph = Graph()
    ghost = graph.link(graph.top, graph.add("Ghost", 8), "ghost", "weak")
    path = graph.write(tmp_path / "ghost")
    assert "No strong path" in heap("paths", path, f"@{graph.id_of(ghost)}")
    assert "no strong path" in heap("paths", path, "Ghost")
    assert re.search(r" -  Ghost", heap("summary", path))
    assert "(root)" in heap("paths", path, "@1")


def test_a_long_list_and_a_dictionary_have_short_answers(tmp_path):
    graph = Graph()
    node, names = graph.top, graph.hold(graph.top, "names", "Names", 8)
    for at in range(5000):
        node = graph.hold(node, "next", "Link", 8)
        graph.hold(names, f"key{at}", "Entry", 8)
    path = graph.write(tmp_path / "long")
    links, = heap_json("paths", path, "Link")["paths"]
    assert (links["count"], links["retained_size"]) == (5000, 40_000)
    assert links["path"][-1]["repeat"] == {"steps": 1, "times": 5000}
    assert [group["count"] for group in heap_json("paths", path, "Entry")["paths"]] == [5000]
    assert "(that step, 5,000 times)" in heap("paths", path, f"@{graph.id_of(node)}")


@pytest.mark.parametrize("count, classes, kind, groups", [
    (20, 1, "object", 20), (40, 1, "object", 1), (40, 1, "closure", 40), (200, 1, "closure", 1),
    (200, 4, "object", 50), (5000, 4, "object", 1)])
def test_keys_are_told_from_fields(count, classes, kind, groups, tmp_path):
    graph = Graph()
    holder = graph.hold(graph.top, "holder", "Holder", 8)
    graph.hold(holder, "__proto__", "Prototype", 8)
    for at in range(count):
        graph.hold(holder, f"key{at}", f"Entry{at % classes}", 8, kind)
    assert heap_json("paths", graph.write(tmp_path / "keys"), "Entry0")["path_count"] == groups


def changes(found):
    return {row["name"]: (row["added_count"], row.get("removed_count"),
                          row["after_size"] - row["before_size"]) for row in found["classes"]}


def test_diff_sees_objects_that_were_replaced_and_objects_that_grew(path, tmp_path):
    graph = shop()
    graph.nodes[FIRST_ORDER // 2]["id"] = 1001
    graph.nodes[TABLE // 2]["self_size"] += 500
    later = graph.write(tmp_path / "later")
    assert changes(heap_json("diff", path, later)) == {"Table": (0, 0, 500), "Order": (1, 1, 0)}
    assert "No class changed" in heap("diff", path, path)


@pytest.mark.parametrize("header, first_id, reason", [
    ({"jitlamp": {"version": 1, "stable_ids": False}}, 1, "says that its ids do not hold"),
    ({}, 1 << 46, "are addresses")])
def test_diff_without_stable_ids_compares_by_class_and_path(header, first_id, reason, tmp_path):
    paths = []
    for orders in (40, 50, 47):
        graph = shop(orders)
        for at, node in enumerate(reversed(graph.nodes)):
            node["id"] = first_id + 2 * at
        paths.append(graph.write(tmp_path / f"shop{orders}", **header))
    assert reason in heap("diff", *paths[:2])
    found = heap_json("diff", *paths[:2])
    assert changes(found) == {"(string)": (10, 0, 10445), "Order": (10, 0, 500)}
    assert [(group["count"], steps(group)[0]) for group in found["paths"]] == [
        (10, ("orders", "Table"))]
    assert changes(heap_json("diff", *paths))["Order"] == (7, None, 350)
    assert changes(heap_json("diff", *paths[1:]))["Order"] == (0, 3, -150)


def test_diff_by_path_sees_objects_move_from_one_holder_to_another(tmp_path):
    paths = []
    for idle, stuck in ((30, 2), (2, 30)):
        graph = Graph()
        for field, count in (("idle", idle), ("stuck", stuck)):
            pool = graph.hold(graph.top, field, "Pool", 8)
            for at in range(count):
                graph.hold(pool, at, "Socket", 100)
        paths.append(graph.write(tmp_path / f"pools{idle}"))
    found = heap_json("diff", *paths, "--by-path")
    assert changes(found) == {"Socket": (28, 28, 0)}
    assert steps(found["paths"][0])[0] == ("stuck", "Pool")


def test_names_stay_text(tmp_path):
    name = "\x1b]0;title\x07\x9b2J\r\n%s%n\0\udc80"
    graph = Graph()
    holder = graph.hold(graph.top, name, name, 8)
    for at in range(20):
        graph.hold(graph.hold(holder, at, name + "é" * 500, 100), name, name, 10, "string")
    path, empty = graph.write(tmp_path / "names"), Graph().write(tmp_path / "empty")
    printed = r"\x1b]0;title\x07\xc2\x9b2J\x0d\x0a%s%n\x00\xed\xb2\x80"
    for arguments in (["summary", path], ["top", path], ["paths", path, printed],
                      ["paths", path, "(string)"], ["diff", empty, path], ["suspects", path]):
        text = heap(*arguments)
        assert printed in text and text.replace("\n", "").isprintable()
        assert printed.replace("\\", "\\\\") in heap(*arguments, "--json")
        assert heap_json(*arguments)
