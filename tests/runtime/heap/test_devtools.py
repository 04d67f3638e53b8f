"""DevTools' engine loads what we write, and finds in it what the host meant."""
import json
import random

import pytest

from devtools import oracle
from ffi import (CODE, FUNCTION, GROUP, INTERNAL, NATIVE, OBJECT, PROPERTY, SYSTEM, VARIABLE, WEAK,
                 write)
from support import BUILD, run

ROOTS = 0


class Analysis:
    """The engine's view of a heap whose ids are its addresses."""

    def __init__(self, path, heap, **options):
        self.found = oracle.analyse(BUILD, "edges", write(path, heap, **options))
        self.nodes = {(id - 3) // 2: node for node, id in enumerate(self.found["ids"]) if id % 2}
        self.addresses = {node: address for address, node in self.nodes.items()}
        self.classes = {row["name"]: row for row in self.found["classes"]}

    def of(self, column, address):
        return self.found[column][self.nodes[address]]

    def dominator(self, address):
        return self.addresses[self.of("dominators", address)]


@pytest.fixture
def analyse(tmp_path):
    return lambda heap, **options: Analysis(tmp_path / "heap.heapsnapshot", heap, **options)


def thing(address, name, size, *calls, kind=OBJECT):
    return {address: [("object", kind, name, size, address), *calls]}


def holds(*targets, edge=PROPERTY):
    return [("field", edge, "to", target) for target in targets]


def test_every_kind_of_object_and_reference(analyse):
    analysis = analyse({
        ROOTS: [("field", INTERNAL, "thread", 8), *holds(1, 1)],
        8: [("object", GROUP, "(main thread)", 0, 0), ("field", VARIABLE, "local", 2)],
        **thing(1, "Table", 10, ("key", PROPERTY, "a\0\"b", 4, 3), ("element", PROPERTY, 7, 4),
                ("element", INTERNAL, 8, 5), ("element", WEAK, 9, 2),
                ("element", PROPERTY, 1 << 40, 6)),
        **thing(2, "main", 20, kind=FUNCTION), **thing(3, "Buffer", 30, kind=NATIVE),
        **thing(4, "bytecode", 40, kind=CODE), **thing(5, "shape", 50, kind=SYSTEM),
        6: [("string", b"caf\xc3\xa9 \xff]", 8, 60, 6)]}, note=b'"nodes": [} \n')
    assert analysis.found["warnings"] == []
    assert {name: row["shallow_size"] for name, row in analysis.classes.items()} == {
        "Table": 10, "Function": 20, "Buffer": 30, "(compiled code)": 40, "(system)": 50,
        "(string)": 60}
    references = analysis.of("references", 1)
    assert [(kind, name, analysis.addresses[to]) for kind, name, to in references] == [
        ("property", "a\0\"b", 3), ("element", "7", 4), ("hidden", "8", 5), ("weak", "9", 2),
        ("property", str(1 << 40), 6)]
    assert analysis.of("names", 6) == "café \ufffd]"
    assert analysis.of("retained_sizes", 1) == 190
    assert analysis.found["names"][analysis.of("dominators", 2)] == "(main thread)"


def test_the_header_has_the_note(tmp_path):
    path = write(tmp_path / "noted", {ROOTS: []}, note=b'Sizes of "tables" are estimates')
    assert json.loads(path.read_text())["snapshot"]["jitlamp"] == {
        "version": 1, "stable_ids": True, "strings_omitted": False,
        "time": pytest.approx(1000 * path.stat().st_mtime, abs=600_000),
        "note": 'Sizes of "tables" are estimates'}
    assert oracle.analyse(BUILD, "summary", path)["total_size"] == 0


def test_a_weak_reference_retains_nothing(analyse):
    analysis = analyse({ROOTS: holds(1, 2), **thing(1, "Cache", 1, *holds(3, 4, edge=WEAK)),
                        **thing(2, "Owner", 10, *holds(3)), **thing(3, "Owned", 100),
                        **thing(4, "Uncollected", 1000)})
    assert [analysis.of("retained_sizes", address) for address in (1, 2)] == [1, 110]
    assert analysis.of("distances", 4) == oracle.NO_DISTANCE


@pytest.mark.parametrize("name", ["Key", "a) @1\n", "b\u2028", "c\r"])
def test_a_weak_maps_value_is_retained_by_its_key(analyse, name):
    analysis = analyse({
        ROOTS: holds(1, 2),
        **thing(1, "WeakMap", 1, ("weak_entry", 3, 4), ("weak_entry", 5, 6), ("weak_entry", 1, 7),
                ("weak_entry", None, 8), ("weak_entry", 2, None)),
        **thing(2, "Owner", 2, *holds(3)), **thing(3, name, 4), **thing(4, name, 8, *holds(5)),
        **thing(5, "Chained", 16), **thing(6, "Value", 32), **thing(7, "OfTheMap", 64),
        **thing(8, "OfANumber", 128)})
    assert [analysis.dominator(address) for address in range(3, 9)] == [2, 3, 4, 5, 1, 1]
    assert [analysis.of("distances", address) for address in range(3, 9)] == [3, 4, 5, 6, 3, 3]
    assert [analysis.of("retained_sizes", address) for address in (1, 2)] == [193, 62]
    assert analysis.found["warnings"] == []


def test_an_object_past_four_gigabytes_retains_its_whole_size(analyse):
    sizes = {1: (1 << 32) - 1, 2: 1 << 32, 3: (37 << 30) + 5}
    heap = {ROOTS: holds(*sizes)}
    for address, size in sizes.items():
        heap.update(thing(address, "Tensor", size))
    analysis = analyse(heap)
    assert {address: analysis.of("retained_sizes", address) for address in sizes} == sizes
    assert analysis.classes["Tensor"]["count"] == 3
    assert analysis.classes["Tensor"]["retained_size"] == sum(sizes.values())


def alive(strong, without=None):
    found, waiting = set(), [ROOTS]
    while waiting:
        fresh = set(strong[waiting.pop()]) - found - {without}
        found |= fresh
        waiting += fresh
    return found


@pytest.mark.parametrize("seed", range(3))
def test_each_object_retains_what_would_die_with_it(analyse, seed):
    """Every weak map is a root here, so an entry lives exactly as long as its key."""
    choose = random.Random(seed)
    maps, count = range(1, 4), 300
    strong = {address: [] for address in range(count)}
    heap = {ROOTS: holds(*maps)}
    strong[ROOTS] += maps
    for address in range(1, count):
        heap.update(thing(address, f"Class{address % 7}", address))
    for target in [*range(4, count), *choose.sample(range(1, count), 60)]:
        source = choose.randrange(max(1, target - 20), target) if target > 3 else count - 1
        strong[source].append(target)
        if choose.random() < 0.3:
            heap[choose.choice([map for map in maps if map != source])].append(
                ("weak_entry", source, target))
        else:
            heap[source] += holds(target)
        heap[choose.randrange(count)] += holds(target, edge=WEAK)
    analysis = analyse(heap)
    everything = alive(strong)
    assert len(everything) == count - 1
    for address in range(1, count):
        assert analysis.of("retained_sizes", address) == sum(everything - alive(strong, address))


def test_the_comparison_follows_the_hosts_ids_when_objects_move(tmp_path):
    def snapshot(name, ids):
        heap = {8 * (at + 1): [("object", OBJECT, "Item", id, id)] for at, id in enumerate(ids)}
        return write(tmp_path / name, {ROOTS: holds(*heap), **heap})

    [row] = oracle.analyse(BUILD, "diff", snapshot("old", [1, 2, 3]),
                           snapshot("new", [40, 3, 50, 1]))
    assert (row["added_size"], row["removed_size"]) == (90, 2)


@pytest.mark.parametrize("shape, mode", [("records", "fork"), ("records", "word"),
                                         ("table", "pages"), ("weak-map", "pages")])
def test_larger_heaps_load_with_everything_alive(shape, mode, tmp_path):
    run(BUILD / "tests/runtime/heap/heap_workload", shape, 60_000, mode, tmp_path / "heap")
    found = oracle.analyse(BUILD, "nodes", tmp_path / "heap")
    assert sum(row["count"] for row in found["classes"] if row["name"] != "system / Map") == 60_001
    assert oracle.NO_DISTANCE not in found["distances"]
    assert found["warnings"] == []


def locations(path):
    """By the host's id: the script's id, its name, and the line as the file counts it."""
    document = json.loads(path.read_text())
    nodes, strings = document["nodes"], document["strings"]
    edges = zip(*[iter(document["edges"])] * 3)
    files = {at: strings[nodes[target + 1]] for at in range(0, len(nodes), 6)
             for _, (_, name, target) in zip(range(nodes[at + 4]), edges)
             if strings[name] == "script"}
    return {(nodes[at + 2] - 3) // 2: (script, files[at], line)
            for at, script, line, _ in zip(*[iter(document["locations"])] * 4)}


def test_a_location_leads_to_a_script_and_tells_classes_apart(analyse, tmp_path):
    analysis = analyse({
        ROOTS: holds(1, 2, 3, 4, 5, 6),
        **thing(1, "run", 1, ("location", 'a "b".py', 7), *holds(2), kind=FUNCTION),
        **thing(2, "Task", 2, ("location", 'a "b".py', 1)),
        **thing(3, "Task", 1 << 33, ("location", "Task", 9)),
        **thing(4, "Lineless", 8, ("location", "c.py", 0)),
        **thing(5, "Nowhere", 16, ("location", None, 3)),
        **thing(6, "Nowhere", 16, ("location", "", 3))}, resident_bytes=5 << 32)
    found = locations(tmp_path / "heap.heapsnapshot")
    assert {id: row[1:] for id, row in found.items()} == {
        1: ('a "b".py', 6), 2: ('a "b".py', 0), 3: ("Task", 8)}
    assert {row["key"] for row in analysis.found["classes"] if row["name"] == "Task"} == {
        f"{found[2][0]},0,0,Task", f"{found[3][0]},8,0,Task"}
    [(kind, name, script)] = analysis.of("references", 4)
    assert (kind, name, analysis.found["names"][script]) == ("internal", "script", "c.py")
    assert analysis.of("references", 5) == analysis.of("references", 6) == []
    assert analysis.of("retained_sizes", 3) == 1 << 33
    assert analysis.found["warnings"] == []
    assert len(set(analysis.found["ids"])) == len(analysis.found["ids"])


def test_a_scripts_id_is_its_own_and_lasts(tmp_path):
    def ids(numbers):
        heap = {at: [("object", FUNCTION, "f", 1, at), ("location", f"{at}.lua", 1)]
                for at in numbers}
        found = locations(write(tmp_path / "heap", {ROOTS: holds(*heap), **heap}))
        return {file: script for script, file, _ in found.values()}

    assert ids([5, 6]).items() < ids([1, 5, 6]).items()
    colliding = [6901, 29496]
    assert len({id for number in colliding for id in ids([number]).values()}) == 1
    assert len(set(ids(colliding).values())) == 2


@pytest.mark.parametrize("heap, cause", [
    ({ROOTS: [("location", "a", 1)]}, "roots have a location"),
    ({ROOTS: holds(1), **thing(1, "A", 1, *[("location", "a", 1)] * 2)}, "has two locations")])
def test_a_location_out_of_place_is_refused(tmp_path, heap, cause):
    with pytest.raises(AssertionError, match=cause):
        write(tmp_path / "heap", heap)
