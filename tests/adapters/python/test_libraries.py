"""The memory that NumPy and pandas hold, and Arrow where it is installed."""
import json

import pytest

from adapters.python.snapshots import PROGRAMS, Heap, python, script
from tools.snapshot.heaps import heap_json


def test_a_view_keeps_its_base_and_an_array_its_objects(tmp_path):
    script(tmp_path, """
        import numpy
        class Item:
            pass
        view = numpy.zeros(1_000_000)[1:]
        items = numpy.array([[Item(), None], [None, Item()]]).T
        empty = numpy.empty((0, 5), object)
        snapshot()
    """)
    heap = Heap(tmp_path)
    assert heap.main["view"].size < 200 and 8_000_000 < heap.main["view"]["base"].size < 8_000_200
    assert heap.main["items"].labels("element") == heap.main["empty"].labels("element") == []
    assert [heap.main["items"]["base"][at].name for at in range(4)] == [
        "Item", "NoneType", "NoneType", "Item"]
    assert "Item" not in [node.name for node in heap.held]


def test_a_cycle_through_an_array_is_no_garbage(tmp_path):
    script(tmp_path, """
        import gc, numpy
        class Lasting: pass
        class Passing: pass
        gc.disable()
        lasting, passing = Lasting(), Passing()
        lasting.array = numpy.array([lasting])
        passing.array, passing.cycle = numpy.array([object()]), passing
        del lasting, passing
        snapshot()
    """)
    heap = Heap(tmp_path)
    garbage, = (node for node in heap.nodes if node.name == "(uncollected garbage)")
    assert {"Lasting", "Passing"} & {node.name for node in garbage.children()} == {"Passing"}
    assert [node[0].name for node in heap.held if node.name == "numpy.ndarray" and node.all(0)] == [
        "Lasting"]


def test_each_kind_of_work_is_within_a_tenth_of_what_the_allocators_count(tmp_path):
    counted = json.loads(python(PROGRAMS / "libraries.py", tmp_path))
    totals = {kind: heap_json("summary", tmp_path / f"{kind}.heapsnapshot")["total_size"]
              for kind in counted}
    assert {kind: totals[kind] - totals["nothing"] for kind in counted} == pytest.approx(
        {kind: counted[kind] - counted["nothing"] for kind in counted}, rel=0.1)
