"""What a snapshot shows of each kind of object, and what its roots are."""
import collections
import json
import linecache
import re
import textwrap
from pathlib import Path

import pytest

from adapters.python.snapshots import PROGRAMS, Heap, python, script
from tools.snapshot.heaps import heap as command
from tools.snapshot.compare import assert_equal_to_devtools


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


def reached(*starts):
    found, waiting = set(starts), list(starts)
    while waiting:
        fresh = {node for kind, _, node in waiting.pop().edges if kind != "weak"} - found
        found |= fresh
        waiting += fresh
    return found


def test_garbage_is_what_a_collection_would_free_and_has_a_root_of_its_own(tmp_path):
    """In a random graph, with references through dicts, tuples, closures and generators."""
    output = script(tmp_path, """
        import gc, random, weakref
        class Item:
            pass
        def hold(target):
            yield
        def make(choose):
            items = [Item() for _ in range(3000)]
            for number, item in enumerate(items):
                item.number = f"item {number}"
                item.own = choose.choice([item, None])
                if number % 2:
                    vars(item)
                for name in choose.sample("abc", choose.choice([0, 1, 1, 2])):
                    wrap = choose.choice([lambda to: to, lambda to: (to,), lambda to: {1: to},
                                          lambda to: lambda: to, hold, weakref.ref])
                    setattr(item, name, wrap(choose.choice(items)))
            return choose.sample(items, 200)
        gc.disable()
        kept = make(random.Random(1))
        snapshot()
        for _ in range(2):
            print(*(each.number for each in gc.get_objects() if type(each) is Item), sep=",")
            gc.collect()
    """)
    before, after = (sorted(line.split(",")) for line in output.splitlines())
    heap = Heap(tmp_path)
    garbage = heap.roots["garbage"]
    alive = reached(*(node for node in heap.roots.children() if node is not garbage))

    def numbers(nodes):
        return sorted(node.name for node in nodes if node.name.startswith("item ")
                      and node.name[5:].isdigit())

    assert len(before) > len(after) + 500
    assert numbers(heap.nodes) == before and numbers(alive) == after
    assert garbage.name == "(uncollected garbage)" and not alive & set(garbage.children())
    assert not [node for node in garbage.children() if "number" in node.labels("property")
                and node.name == "dict"]


def test_a_thread_has_its_name_and_alone_retains_its_local_data(tmp_path):
    script(tmp_path, """
        import threading
        class Session(threading.local):
            pass
        plain, session, barrier = threading.local(), Session(), threading.Barrier(3)
        def work(name):
            plain.cache, session.user = [name], [name.upper()]
            barrier.wait()
            threading.Event().wait()
        for name in "ab":
            threading.Thread(target=work, args=[name], name=f"worker {name}", daemon=True).start()
        barrier.wait()
        snapshot()
        jitlamp.heap_snapshot("omitted", omit_strings=True)
    """)
    heap = Heap(tmp_path)
    threads = {re.fullmatch(r"\(thread \d+: (.*)\)", node.name)[1]: node for node in heap.threads}
    assert threads.keys() == {"MainThread", "worker a", "worker b"}
    for name in "ab":
        thread = threads[f"worker {name}"]
        dicts = thread.all("thread-local")
        assert {label: each[label][0].name for each in dicts for label in each.labels("property")
                } == {"cache": name, "user": name.upper()}
        assert not reached(*set(heap.roots.children()) - {thread}) & set(dicts)
    assert b"worker a" not in (tmp_path / "omitted").read_bytes()


@pytest.mark.parametrize("labels, name, source", [
    (["closure"], "close_over.<locals>.<lambda>", "return lambda: captured"),
    (["Order"], "class Order", "class Order:"),
    (["Slotted"], "class Slotted", "class Slotted:"),
    (["local_class"], "class make_class.<locals>.Local", "class Local:"),
    (["method"], "method Order.__init__", "def __init__(self):"),
    (["suspended"], "generator count", "def count(waiting):"),
    (["coroutine"], "coroutine wait", "async def wait(awaited):"),
    (["error", "__traceback__", "tb_next", "tb_frame"], "frame fail", "def fail(culprit):"),
], ids=str)
def test_it_has_the_file_and_line_of_a_definition(heap, labels, name, source):
    node = follow(heap.main, labels)
    assert (node.name, node.file) == (name, str(PROGRAMS / "zoo.py"))
    assert Path(node.file).read_text().splitlines()[node.line - 1].strip() == source


def test_no_location_is_guessed(heap):
    assert heap.frames("running take")[0].file == str(PROGRAMS / "zoo.py")
    assert heap.main["order"]["customer"]["class"].file is None
    located = [node for node in heap.nodes if node.name.startswith("class ") and node.line
               and Path(node.file).exists()]
    assert len(located) > 3
    for node in located:
        line = linecache.getline(node.file, node.line).strip()
        assert line.startswith((f"class {re.split('[ .]', node.name)[-1]}", "@")), node
    assert heap.roots["threading"]["Event"].file.endswith("/threading.py")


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


def test_names_that_were_made_from_data_are_left_out_and_those_of_the_source_stay(tmp_path):
    (tmp_path / "shop.py").write_text(textwrap.dedent("""
        '''A docstring that mentions hunter_docstring.'''  # And hunter_comment.
        import collections, dataclasses
        Point = collections.namedtuple("Point", ["across", "down"])
        @dataclasses.dataclass
        class Order:
            lines: list
        only_at_the_top = [Point([], []), Order([])]
    """))
    script(tmp_path, """
        import collections, dataclasses, enum, sys, threading, types, shop
        def data(kind): return "_".join(["hunter", kind])
        class Plain: pass
        plain, local = Plain(), threading.local()
        plain.spelled = []
        for kind in "setattr", "docstring", "comment":
            setattr(plain, data(kind), [])
        setattr(local, data("local"), [])
        setattr(Plain, data("on_class"), [])
        globals()[data("global")] = []
        module = sys.modules[data("module")] = types.ModuleType(data("module"))
        def renamed(): yield
        renamed.__qualname__ = data("function")
        slotted = type(data("slotted"), (), {"__slots__": [data("slot")]})()
        setattr(slotted, data("slot"), [])
        made = {}
        exec(compile(f"def {data('def')}({data('argument')}): yield lambda: {data('argument')}",
                     data("file"), "exec"), made)
        generator = made[data("def")]([])
        kept = [types.SimpleNamespace(**{data("namespace"): []}), renamed(), next(generator),
                collections.namedtuple(data("tuple"), [data("field")])([]),
                type(data("class"), (), {"__module__": data("of_class")})(),
                dataclasses.make_dataclass(data("dataclass"), [data("member")])([]),
                enum.Enum(data("enum"), [data("constant")]), types.MethodType(renamed, plain),
                collections.deque()]
        jitlamp.heap_snapshot("whole")
        snapshot(omit_strings=True)
    """)
    assert b"hunter_argument" in (tmp_path / "whole").read_bytes()
    assert b"hunter" not in (tmp_path / "heap").read_bytes()
    heap = Heap(tmp_path)
    assert heap.main["plain"].name == "Plain"
    assert heap.main["plain"].labels("property") == ["spelled", *["(omitted)"] * 3]
    assert heap.main["data"].name == "data" and heap.main["data"].file.endswith("script.py")
    assert heap.main["kept"][8].name == "collections.deque"
    point, order = heap.main["shop"]["__dict__"]["only_at_the_top"].children()
    assert (point.name, point.labels("property")) == ("shop.Point", ["across", "down"])
    assert (order.name, order.labels("property")) == ("shop.Order", ["lines"])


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
