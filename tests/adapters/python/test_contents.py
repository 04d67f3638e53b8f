"""What a snapshot shows of each kind of object, and what its roots are."""
import collections
import json

import pytest

from adapters.python.snapshots import PROGRAMS, Heap, python, script
from tools.snapshot.heaps import heap as command
from tools.snapshot.judged import assert_equal_to_devtools


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    path = tmp_path_factory.mktemp("zoo") / "zoo.heapsnapshot"
    python(PROGRAMS / "zoo.py", path)
    return path


@pytest.fixture(scope="module")
def heap(path):
    return Heap(path)


def follow(node, labels):
    for label in labels:
        node = node[label]
    return node


@pytest.mark.parametrize("labels, name", [
    (["order"], "Order"),
    (["order", "customer"], "Customer"),
    (["order", "größe"], "float"),
    (["point", "class"], "class Point"),
    (["Order", "catalogue"], "InClass"),
    (["with_dict", "customer"], "Customer"),
    (["with_shared_dict", "__dict__", "customer"], "Customer"),
    (["with_many", "extra99"], "NoneType"),
    (["slotted", "left"], "Left"),
    (["queue", "owner"], "First"),
    (["queue", "label"], "Label"),
    (["pair", 0], "Item"),
    (["pair", "label"], "Label"),
    (["point", "y"], "Y"),
    (["status"], "os.stat_result"),
    (["status", "st_size"], "int"),
    (["table", "name"], "ByName"),
    (["table", 7], "ByNumber"),
    (["table", str(1 << 40)], "ByLarge"),
    (["table", "ключ\0"], "NoneType"),
    (["table", "value"], "ByObject"),
    (["ordered", "key"], "OrderedKey"),
    (["lists", "default_factory", "captured", "contents"], "InFactory"),
    (["members", 0], "Member"),
    (["buffer", "buffer"], "bytes"),
    (["partial", "args", 0], "Bound"),
    (["namespace", "inner"], "Inner"),
    (["closure"], "close_over.<locals>.<lambda>"),
    (["closure", "captured", "contents"], "Captured"),
    (["closure", "__globals__"], "globals of __main__"),
    (["fail", "__code__", "co_names", 0], "ValueError"),
    (["suspended"], "generator count"),
    (["suspended", "waiting"], "Waiting"),
    (["coroutine"], "coroutine wait"),
    (["coroutine", "awaited"], "Awaited"),
    (["error", "__traceback__", "tb_next", "tb_frame"], "frame fail"),
    (["error", "__traceback__", "tb_next", "tb_frame", "culprit"], "Culprit"),
    (["os"], "module os"),
    (["is_there"], "threading.Event"),
], ids=str)
def test_a_path_of_names_leads_to_the_object(heap, labels, name):
    assert follow(heap.main, labels).name == name


def test_each_reference_appears_once(heap):
    def names(node):
        return sorted(child.name for child in node.children())

    assert names(heap.main["order"]) == ["Customer", "float"]
    assert names(heap.main["slotted"]) == ["Left"]
    assert names(heap.main["queue"]) == ["First", "First", "Label", "Second"]
    assert names(heap.main["point"]) == ["X", "Y", "class Point"]
    assert names(heap.main["closure"]["captured"]) == ["Captured"]
    assert sorted(key.name for key in heap.main["table"].all("key")) == [
        "Key", "int", "int", "name", "ключ\0"]


def test_a_key_that_very_many_dicts_share_is_only_a_name(tmp_path):
    script(tmp_path, """
        common, long = "k" * len(__name__), "k" * 100 * len(__name__)
        rows = [{common: None, long: None, f"own {number}": None} for number in range(2000)]
        snapshot()
    """)
    row = Heap(tmp_path).main["rows"][7]
    assert row.labels("property") == ["k" * 8, "k" * 800, "own 7"]
    assert [key.name for key in row.all("key")] == ["k" * 800, "own 7"]


def test_strings_have_their_text(heap):
    assert [node.name for node in heap.main["texts"].children()] == [
        "plain", "é€\U0001f4e6", "lone \ufffd", "é" * 512 + "…"]


def test_a_weak_reference_is_weak(heap):
    assert heap.main["weak"].edges == [("weak", "referent", heap.main["order"])]


def test_a_suspended_generator_holds_its_stack(heap):
    iterator = heap.main["suspended"]["stack"]
    assert [item.name for item in iterator[0].children()] == ["OnStack"]


def test_every_thread_shows_its_running_frames(heap):
    assert len(heap.threads) == 3
    assert sorted(frame["in_thread"].name for frame in heap.frames("running block")) == [
        "InOtherThread", "InThread"]
    main, = (thread for thread in heap.threads if thread[0].name == "running take")
    assert [main[depth].name for depth in main.labels("element")] == [
        "running take", "generator run_inside", "running <module>"]
    assert main[0]["argument"].name == "Argument"
    assert main[0]["in_cell"]["contents"].name == "InCell"
    assert main[1]["in_generator"].name == "InGenerator"
    assert "argument" in main[0].labels("context")


def test_what_c_holds_is_a_root_and_nothing_else_is(heap):
    marks = {node.name for node in heap.held if "class" in node.labels("internal")
             and heap.main["__name__"] in node["class"].all("__module__")}
    assert marks == {"OnlyInC", "AlsoInC", "PopularInC", "CycleInC", "Frozen"}
    variables = {name for kind, name, node in heap.main.edges
                 if kind == "context" and node in heap.held and not node.name.startswith("module ")}
    assert variables - {"__loader__"} == {"also_in_c"}


def test_garbage_is_left_out(heap):
    assert heap.named("CycleInC") and not heap.named("Garbage")


def test_the_analyser_and_devtools_agree_on_it(path):
    assert_equal_to_devtools(path)


def test_the_file_says_what_is_estimated(path):
    note = command("summary", path).splitlines()[1]
    assert "CPython 3." in note and "Sizes are estimates" in note and "no lasting ids" in note


def test_strings_and_keys_can_be_left_out(tmp_path):
    script(tmp_path, """
        class Account:
            def __init__(self):
                self.tokens = {"hunter" + str(1): "hunter" + str(2)}
                self.cards = {4111111111111111: []}
        account = Account()
        snapshot(omit_strings=True)
    """)
    assert b"4111111111111111" not in (tmp_path / "heap").read_bytes()
    assert Heap(tmp_path).main["account"]["cards"]["value"].name == "list"
    assert b"hunter" not in (tmp_path / "heap").read_bytes()
    assert Heap(tmp_path).main["account"]["tokens"].labels("property") == ["(omitted)"]


def test_being_interned_keeps_no_string_alive(tmp_path):
    script(tmp_path, """
        import sys
        kept = [sys.intern(str(number) * 9) for number in (1234,)]
        snapshot()
    """)
    heap = Heap(tmp_path)
    kept = heap.main["kept"]
    assert [node for node in heap.nodes for kind, _, target in node.edges
            if target is kept[0] and kind != "weak"] == [kept]


def test_it_has_every_object_and_reference_that_the_collector_has(tmp_path):
    """The collector is the plain model, on whatever importing these modules leaves in the heap.
    Only it has the edge from a deque to its class."""
    counts = json.loads(script(tmp_path, """
        import argparse, asyncio, collections, decimal, email.message, gc, json, logging, unittest
        def count():
            counts = collections.Counter()
            for each in gc.get_objects():
                if type(each) in (list, set, frozenset, collections.deque, property):
                    counts[type(each).__name__] += 1
                    counts["from " + type(each).__name__] += sum(
                        target is not collections.deque or type(each) is not target
                        for target in gc.get_referents(each))
                counts["functions"] += type(each) is type(count)
            return counts
        gc.collect()
        snapshot()
        print(json.dumps(count()))
    """))
    found = collections.Counter()
    for node in Heap(tmp_path).nodes:
        name = node.name.removeprefix("collections.") if node.kind == "object" else ""
        found[name] += 1
        found["from " + name] += len(node.edges)
        found["functions"] += node.kind == "closure"
    assert counts["functions"] > 3000
    assert {name: found[name] for name in counts} == counts
