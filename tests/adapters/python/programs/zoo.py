"""Usage: zoo.py SNAPSHOT. One of each thing that a snapshot has to show."""
import collections
import ctypes
import functools
import gc
import io
import os
import sys
import threading
import types
import weakref

import jitlamp


def mark(name):
    """An object of a class of its own."""
    return type(name, (), {})()


class Order:
    catalogue = mark("InClass")

    def __init__(self):
        self.customer, self.größe = mark("Customer"), 1.5


class Slotted:
    __slots__ = ("left", "unset")


class Queue(collections.deque):
    __slots__ = ("owner", "__dict__")


class Pair(tuple):
    pass


def make_class():
    class Local:
        pass
    return Local


def close_over(captured):
    return lambda: captured


def count(waiting):
    for _ in [mark("OnStack")]:
        yield waiting


async def wait(awaited):
    pass


def fail(culprit):
    raise ValueError("no")


def block(in_thread, is_there):
    is_there.set()
    threading.Event().wait()


def run_inside(in_generator):
    yield take(mark("Argument"))


def take(argument):
    in_cell = mark("InCell")
    close_over(lambda: in_cell)
    jitlamp.heap_snapshot(sys.argv[1])


frozen = [mark("Frozen")]
ctypes.pythonapi.Py_IncRef(ctypes.py_object(frozen.pop()))
gc.freeze()
gc.disable()

order, with_dict, with_shared_dict, with_many = Order(), Order(), Order(), Order()
vars(with_dict)
shared_dict = vars(with_shared_dict)
for number in range(100):
    setattr(with_many, f"extra{number}", None)
slotted = Slotted()
slotted.left = mark("Left")
queue = Queue([mark("First"), mark("Second")])
queue.owner, queue.label = queue[0], mark("Label")
pair = Pair([mark("Item")])
pair.label = mark("Label")
point = collections.namedtuple("Point", "x y")(mark("X"), mark("Y"))
status = os.stat(".")
table = {"name": mark("ByName"), 7: mark("ByNumber"), 1 << 40: mark("ByLarge"), "ключ\0": None,
         mark("Key"): mark("ByObject"), "gone": None}
del table["gone"]
ordered = collections.OrderedDict({mark("OrderedKey"): mark("OrderedValue")})
lists = collections.defaultdict(close_over(mark("InFactory")))
members = {mark("Member")}
texts = ["plain", "é€\U0001f4e6", "lone \ud800", "é" * 5000]
buffer = io.BytesIO(bytes(100_000))
partial = functools.partial(print, mark("Bound"))
namespace = types.SimpleNamespace(inner=mark("Inner"))
closure = close_over(mark("Captured"))
suspended, coroutine = count(mark("Waiting")), wait(mark("Awaited"))
next(suspended)
local_class, method = make_class(), order.__init__
weak = weakref.ref(order)
try:
    fail(mark("Culprit"))
except ValueError as caught:
    error = caught

ctypes.pythonapi.Py_IncRef(ctypes.py_object(mark("OnlyInC")))
also_in_c = mark("AlsoInC")
ctypes.pythonapi.Py_IncRef(ctypes.py_object(also_in_c))
popular, popular_in_c = [mark("Popular")] * 1000, [mark("PopularInC")] * 1000
ctypes.pythonapi.Py_IncRef(ctypes.py_object(popular_in_c[0]))
cycle = mark("CycleInC")
cycle.itself = cycle
ctypes.pythonapi.Py_IncRef(ctypes.py_object(cycle))
cycle = mark("Garbage")
cycle.itself = cycle
del cycle

for name in ("InThread", "InOtherThread"):
    is_there = threading.Event()
    threading.Thread(target=lambda: block(mark(name), is_there), daemon=True).start()
    is_there.wait()
next(run_inside(mark("InGenerator")))
coroutine.close()
