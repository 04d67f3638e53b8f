"""`suspects` and `diff` name the cause of leaks that were planted in real node programs."""
import random
import re

import pytest

from tools.snapshot.heaps import Graph, from_node, heap, heap_json

# The program, what piles up, how many, and the fields that the path must pass in this order.
LEAKS = [
    ("cache", "Session", 3000, ["sessionsByToken"]),
    ("listeners", "onReload()", 3000, ["settingsBus", "_events", "reload"]),
    ("timers", "Timeout", 3000, ["timerListMap"]),
    ("closures", "{rows, describe}", 3000, ["current", "describe", "previous"]),
    ("pending", "{resolve, reject, body}", 2700, ["client", "pendingCalls"]),
]


def passes(path, fields):
    edges = iter(step["edge"] for step in path)
    return all(field in edges for field in fields)


@pytest.mark.parametrize("program, members, count, fields", LEAKS)
def test_a_planted_leak(program, members, count, fields, tmp_path):
    path, = from_node(tmp_path, program, 3000)
    suspect = heap_json("suspects", path)["suspects"][0]
    assert suspect["count"] == count and suspect["retained_size"] > 800 * count
    assert passes(suspect["path"], fields)
    text = heap("suspects", path)
    assert re.match(rf"Suspect 1: .*{count:,} {re.escape(members)} objects holds? \d\.\d MB", text)
    assert re.search(rf"kept alive by .* `({'|'.join(fields)})`\.", text)
    assert len(text.splitlines()) < 50


def test_one_large_buffer(tmp_path):
    suspect, = heap_json("suspects", *from_node(tmp_path, "buffer", 3000))["suspects"]
    assert suspect["shape"] == "single" and suspect["retained_size"] > 3_000_000
    assert "under the variable `auditLog`" in suspect["text"]


def test_a_healthy_program_has_none(tmp_path):
    path, = from_node(tmp_path, "healthy", 3000)
    assert heap_json("suspects", path)["suspects"] == []
    assert heap("suspects", path).startswith("Nothing piles up")


def test_three_snapshots_show_only_the_middle_round(tmp_path):
    paths = from_node(tmp_path, "cache", 700, rounds=3)
    for options, method in (((), "id"), (("--by-path",), "path")):
        found = heap_json("diff", *paths, *options)
        assert found["compared_by"] == method
        row, = (row for row in found["classes"] if row["name"] == "Session")
        assert (row["before_count"], row["added_count"], row["after_count"]) == (700, 700, 2100)
        first = found["paths"][0]
        assert (first["class"], first["count"]) == ("Session", 700)
        assert passes(first["path"], ["sessionsByToken"])
    assert re.search(r"still alive in the third:\n(.*\n)+.* 700  Session\n", heap("diff", *paths))

    (tmp_path / "other").mkdir()
    other_process, = from_node(tmp_path / "other", "cache", 1000)
    found = heap_json("diff", paths[0], other_process)
    row, = (row for row in found["classes"] if row["name"] == "Session")
    assert (found["compared_by"], row["added_count"], row["removed_count"]) == ("path", 300, 0)


def suspects_of(graph, tmp_path):
    return [(suspect["shape"], suspect["class"], suspect["count"], suspect["retained_size"])
            for suspect in heap_json("suspects", graph.write(tmp_path / "made"))["suspects"]]


def test_the_cause_is_sought_inside_a_member_that_holds_nearly_all(tmp_path):
    graph = Graph()
    tenants = [graph.hold(graph.top, at, "Tenant", 10) for at in range(20)]
    for at in range(100):
        graph.hold(tenants[7], at, "Message", 1000)
    assert suspects_of(graph, tmp_path) == [("collection", "Message", 100, 100_000)]


def test_two_leaks_are_both_named_and_what_they_hold_is_not(tmp_path):
    graph = Graph()
    jobs, node = graph.hold(graph.top, "jobs", "Queue", 10), graph.top
    for at in range(10):
        job = graph.hold(jobs, at, "Job", 0)
        for line in range(10):
            graph.hold(job, line, "Line", 600)
    for _ in range(400):
        node = graph.hold(node, "older", "Undo", 100)
    assert suspects_of(graph, tmp_path) == [("collection", "Job", 10, 60_000),
                                            ("chain", "Undo", 400, 40_000)]


def test_a_tree(tmp_path):
    graph = Graph()
    nodes = [graph.hold(graph.top, "index", "Branch", 40)]
    for at in range(1, 1023):
        nodes.append(graph.hold(nodes[(at - 1) // 2], ["left", "right"][at % 2], "Branch", 40))
    assert suspects_of(graph, tmp_path) == [("chain", "Branch", 1023, 40_920)]


def test_objects_that_link_to_one_another(tmp_path):
    graph, choose = Graph(), random.Random(1).choice
    users = [graph.add("User", 40) for _ in range(2000)]
    for user in users:
        for field in ("parent", "partner", "friend", "boss", "rival"):
            graph.link(user, choose(users), field)
    graph.link(graph.top, users[0], "me")
    (_, name, count, size), *_ = suspects_of(graph, tmp_path)
    assert name == "User" and count > 1800 and size > 75_000


def test_a_collection_of_many_classes(tmp_path):
    graph = Graph()
    events = graph.hold(graph.top, "events", "Queue", 10)
    for at in range(600):
        graph.hold(events, at, f"Event{at % 60}", 100)
    assert suspects_of(graph, tmp_path) == [("collection", "Event0", 600, 60_000)]
    assert heap("suspects", tmp_path / "made").startswith(
        "Suspect 1: 600 objects of 60 classes hold 60.0 kB, 100% of the heap.\n"
        "They are kept alive by the Queue @5, in the field `events`.\n")


@pytest.mark.parametrize("names, suspects", [(range(5), [("collection", "Model", 5, 50_000)]),
                                             ("abcde", [("single", "Model", 1, 10_000)] * 5)])
def test_a_few_large_items_are_one_collection_but_fields_are_each_alone(names, suspects, tmp_path):
    graph = Graph()
    versions = graph.hold(graph.top, "versions", "List", 10)
    for name in names:
        graph.hold(versions, name, "Model", 10_000)
    assert suspects_of(graph, tmp_path) == suspects


@pytest.mark.parametrize("kind, owner", [("object", "table"), ("hidden", "context")])
def test_a_chains_owner_may_be_of_its_class(kind, owner, tmp_path):
    graph = Graph(has_top=False)
    app = graph.hold(graph.hold(0, 1, "roots", 0, "synthetic"), "app", owner, 10, kind)
    graph.hold(graph.hold(app, "cache", owner, 10, kind), "blob", "Blob", 50_000)
    node = app
    for _ in range(400):
        node = graph.hold(node, "older", "table", 100, kind)
    assert [suspect[2:] for suspect in suspects_of(graph, tmp_path)] == [(1, 50_000), (400, 40_000)]


def test_a_chain_is_told_by_its_start_and_not_by_its_prototype(tmp_path):
    graph = Graph()
    node, prototype = graph.top, graph.hold(graph.top, "__proto__", "Promise", 10)
    for at in range(100):
        node = graph.hold(node, "next" if at else "head", "Promise", 100)
        graph.link(node, prototype, "__proto__")
    assert suspects_of(graph, tmp_path) == [("chain", "Promise", 100, 10_000)]
    assert "through the field `head`" in heap("suspects", tmp_path / "made")


def test_a_chain_in_a_root(tmp_path):
    graph = Graph(has_top=False)
    frame = graph.hold(0, 1, "main", 0, "synthetic")
    node = graph.link(frame, graph.add("Undo", 100), "history", "context")
    for _ in range(100):
        node = graph.hold(node, "older", "Undo", 100)
    assert "by a root, the variable `history`." in heap("suspects", graph.write(tmp_path / "made"))


@pytest.mark.parametrize("is_shared", [True, False])
def test_a_second_holder_is_named(is_shared, tmp_path):
    """Since the members link to one another, a reference to any one of them holds them all."""
    graph = Graph()
    by_id, every = (graph.hold(graph.top, field, "Table", 10) for field in ("byId", "all"))
    sockets = [graph.add("Socket", 100) for _ in range(50)]
    for at, socket in enumerate(sockets):
        graph.link(by_id, socket, at)
        graph.link(socket, sockets[at - 1], "peer")
        graph.link(every, socket, str(at), "internal" if is_shared else "weak")
    graph.link(graph.top, sockets[-1], "newest")
    path = graph.write(tmp_path / "made")
    suspect, = heap_json("suspects", path)["suspects"]
    assert suspect["count"] == 50 and passes(suspect["path"], ["byId"])
    assert passes(suspect.get("other_path", []), ["all"]) == is_shared
    fields = [holder["field"] for holder in suspect["holders"]]
    assert fields == (["byId", "all", "newest"] if is_shared else ["byId", "newest"])
    assert suspect["freed_size"] == 5000 and "Something else holds it too" in suspect["text"]


def test_chromiums_own_objects_are_seen_through(tmp_path):
    graph = Graph()
    backing = graph.hold(graph.top, 1, "blink::HeapVectorBacking<Listener>", 10, "native")
    for at in range(50):
        listener = graph.hold(backing, at, "blink::RegisteredEventListener", 10, "native")
        graph.hold(listener, 0, "blink::Options", 10, "native")
        graph.hold(graph.hold(listener, 1, "V8EventListener", 10, "native"), 0, "relayout", 100,
                   "closure")
    text = heap("suspects", graph.write(tmp_path / "made"))
    assert "kept alive by the global @3." in text and "That one holds the relayout() @" in text


def test_the_scripts_that_a_programs_modules_share_are_no_suspect(tmp_path):
    graph = Graph()
    modules = graph.hold(graph.hold(graph.top, "loader", "Loader", 1), "modules", "Modules", 1)
    for at in range(20):
        script = graph.add(f"script{at}", 1000, "code")
        for name in (f"open{at}", f"close{at}"):
            graph.link(graph.hold(modules, name, name, 1, "closure"), script, "script", "internal")
    assert suspects_of(graph, tmp_path) == []


def test_garbage_is_no_suspect(tmp_path):
    graph = Graph()
    table = graph.link(graph.top, graph.add("Table", 10), "table", "weak")
    for at in range(100):
        graph.hold(table, at, "Row", 1000)
    assert suspects_of(graph, tmp_path) == []
