"""A snapshot changes nothing, runs nothing, and bears any heap at any moment."""
import pytest

from adapters.python.snapshots import Heap, python, script


@pytest.mark.parametrize("path, error", [
    ("'missing/heap'", "FileNotFoundError: [Errno 2] No such file or directory: 'missing/heap'"),
    ("b'missing/\\xff'",
     "FileNotFoundError: [Errno 2] No such file or directory: b'missing/\\xff'"),
    ("pathlib.Path('script.py/heap')", "NotADirectoryError: [Errno 20] Not a directory: 'script"),
    ("'.'", "IsADirectoryError: [Errno 21] Is a directory: '.'"),
    ("''", "FileNotFoundError"),
    ("'pipe'", "OSError: [Errno 22] Not a regular file: 'pipe'"),
    ("'a\\0b'", "ValueError: embedded null"),
    ("5", "TypeError: expected str, bytes or os.PathLike object, not int"),
])
def test_a_bad_path_raises_the_usual_error(path, error, tmp_path):
    output = script(tmp_path, f"""
        import os, pathlib
        os.mkfifo("pipe")
        jitlamp.heap_snapshot({path})
    """, status=1)
    assert output.splitlines()[-1].startswith(error)


def test_a_failed_write_leaves_the_older_file(tmp_path):
    (tmp_path / "heap").write_text("older")
    assert script(tmp_path, """
        import errno, gc, resource
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
        try:
            snapshot()
        except OSError as error:
            print(errno.errorcode[error.errno], gc.isenabled())
    """) == "EFBIG True\n"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["heap", "script.py"]
    assert (tmp_path / "heap").read_text() == "older"


def test_memory_may_run_out_at_any_point(tmp_path):
    failures = script(tmp_path, """
        import itertools, os, resource
        kept = [(number,) for number in range(50_000)]
        for room in itertools.count(0, 32 << 10):
            with open("/proc/self/statm") as file:
                used = int(file.read().split()[0]) * os.sysconf("SC_PAGESIZE")
            resource.setrlimit(resource.RLIMIT_AS, (used + room, -1))
            try:
                snapshot()
                break
            except MemoryError:
                pass
            finally:
                resource.setrlimit(resource.RLIMIT_AS, (-1, -1))
        print(room >> 15)
    """, env={"MALLOC_TOP_PAD_": "0"})
    assert int(failures) > 3
    assert len(Heap(tmp_path).main["kept"].edges) == 50_000


def test_a_release_that_it_was_not_built_for_is_refused_by_name():
    output = python("-c", "import sys; sys.hexversion = 0x030b63f0; import jitlamp", status=1)
    assert "ImportError: jitlamp was built for CPython 3." in output
    assert "does not know the layout of this one, 3.11.99" in output


def test_none_of_the_programs_code_runs(tmp_path):
    assert script(tmp_path, """
        import collections, gc, sys
        calls = []
        def trap(name):
            return lambda *_: calls.append(name) or 0
        TRAPS = {name: trap(name) for name in '''__repr__ __str__ __sizeof__ __getattribute__ __eq__
                 __getattr__ __len__ __iter__ __bool__ __index__ __dir__ __getitem__ keys items
                 __fspath__'''.split()}
        Meta = type("Meta", (type,), TRAPS)
        bases = object, dict, list, tuple, str, int, set, collections.deque, type(sys), Exception
        kept = []
        for base in bases:
            Trapped = Meta("Trapped", (base,), {**TRAPS, "__hash__": lambda _: hash("__module__"),
                                                "__dict__": property(trap("__dict__")),
                                                "__class__": property(trap("__class__"))})
            kept.append(Trapped("name") if base is type(sys) else Trapped())
        kept.append({each: each for each in kept})
        kept.append(type("OddKeys", (), {kept[4]: None}))
        kept.append(type("collections.deque", (), TRAPS)())
        garbage = type("Finalized", (), {"__del__": trap("__del__")})()
        garbage.itself = garbage
        sys.addaudithook(trap("audit"))
        gc.callbacks.append(trap("collection"))
        gc.set_threshold(1)
        calls.clear()
        del garbage
        jitlamp.heap_snapshot("heap")
        seen = len(calls)
        print(calls[:seen])
    """, env={"PYTHONWARNINGS": "ignore"}) == "[]\n"
    assert len(Heap(tmp_path).named("Trapped")) == 9


def test_it_makes_no_dict_and_keeps_nothing_alive(tmp_path):
    """A free list may keep one integer that a built-in __sizeof__ returned."""
    assert script(tmp_path, """
        import gc, sys, tracemalloc, weakref
        class Plain:
            def __init__(self):
                self.text = "é" + str(id(self))
        def state(watched):
            return [(sys.getrefcount(each), sys.getsizeof(each)) for each in watched]
        def check():
            local = Plain()
            kept = [Plain() for _ in range(1000)]
            watched = [local, local.text, kept, kept[0], Plain, check, globals()]
            before, tracked = state(watched), len(gc.get_objects())
            tracemalloc.start()
            jitlamp.heap_snapshot("heap")
            print(tracemalloc.get_traced_memory()[0] <= 32, len(gc.get_objects()) - tracked)
            print(state(watched) == before, {type(each) for each in gc.get_referents(*kept)} == {
                str, type})
            reference = weakref.ref(local)
            del local, watched
            print(reference(), gc.isenabled())
        gc.collect()
        gc.disable()
        check()
    """) == "True 0\nTrue True\nNone False\n"


def test_objects_of_every_type_in_c_that_init_has_not_reached(tmp_path):
    script(tmp_path, """
        import array, collections, ctypes, datetime, decimal, io, os, pickle, sqlite3, struct
        import xml.etree.ElementTree
        bases, kept = [object], []
        for base in bases:
            bases += type.__subclasses__(base)
        for base in dict.fromkeys(bases):
            if type(vars(base).get("__new__")) is type(len):
                try:
                    kept.append(base.__new__(base))
                    kept.append(base.__new__(type("Derived", (base,), {})))
                except Exception:
                    pass
        unset, ready = struct.Struct.__new__(struct.Struct), struct.Struct("ih" * 50)
        snapshot()
        os._exit(0)
    """)
    main = Heap(tmp_path).main
    assert len(main["kept"].edges) > 100 and main["unset"].size < 100 < 3200 < main["ready"].size


def test_nesting_and_cycles_of_any_depth(tmp_path):
    script(tmp_path, """
        import gc, sys, threading
        lists = ring = []
        tuples = dicts = None
        for _ in range(20_000):
            lists, tuples, dicts = [lists], (tuples,), {"next": dicts}
        ring.append(lists)
        gc.collect()
        def descend(depth):
            return descend(depth - 1) if depth else snapshot()
        sys.setrecursionlimit(10_000)
        threading.stack_size(256 << 10)
        thread = threading.Thread(target=descend, args=[5000])
        thread.start()
        thread.join()
    """)
    heap = Heap(tmp_path)
    assert len(heap.frames("running descend")) == 5001
    for variable, label in ("lists", 0), ("tuples", 0), ("dicts", "next"):
        node = heap.main[variable]
        for _ in range(20_000):
            node = node[label]
        assert node is heap.main["ring"] if variable == "lists" else node.name == "NoneType"


def test_other_threads_may_change_the_heap_come_and_go_and_take_snapshots(tmp_path):
    assert script(tmp_path, """
        import sys, threading
        sys.setswitchinterval(1e-5)
        shared, is_done, written = {}, False, []
        def churn():
            while not is_done:
                for number in range(100):
                    shared[number] = [sorted(str(each) for each in range(number % 9))]
                shared.clear()
        def spawn():
            while not is_done:
                thread = threading.Thread(target=dict)
                thread.start()
                thread.join()
        def take():
            written.extend(snapshot() for _ in range(10))
        threads = [threading.Thread(target=work) for work in (take, take, churn, churn, spawn)]
        for thread in reversed(threads):
            thread.start()
        for thread in threads[:2]:
            thread.join()
        is_done = True
        print(len(written))
    """) == "20\n"
    assert len(Heap(tmp_path).frames("running churn")) == 2


MOMENTS = {
    "a collection": "cycle = Finalized(); cycle.own = cycle; del cycle; gc.collect()",
    "the end of a call": "(lambda first, second, third: None)([], Finalized(), [])",
    "the end of a generator": "list(number for _ in [Finalized()] for number in range(2))",
    "the freeing of a container": "{1: [[], Finalized(), []], 2: {3}}.clear()",
    "a weak reference's callback": "each = Plain(); kept = [weakref.ref(each, take) for _ in 'ab'];"
                                   "each = None",
    "a sort": "kept = [[2], [1]]; kept.sort(key=take)",
    "a tuple that is half filled": "tuple(map(take, range(2)))",
    "a half-made class": "type('Half', (), {'field': type('', (), {'__set_name__': take})()})",
    "a class with no MRO": "type('Meta', (type,), {'mro': lambda own: [own, take() or object]})"
                           "('Half', (), {})",
    "a constructor": "[type('Made', (), {'__init__': lambda own: take() or None})()]",
    "a trace function": "sys.settrace(take); (lambda: None)(); sys.settrace(None)",
    "a cleared frame": "frame = (lambda local: sys._getframe())(Finalized()); frame.clear()",
    "the interpreter's end": "kept = Finalized()",
}


@pytest.mark.parametrize("moment", MOMENTS)
def test_it_may_be_taken_in_the_middle_of(moment, tmp_path):
    assert not script(tmp_path, f"""
        import gc, sys, weakref
        def take(*_, write=jitlamp.heap_snapshot):
            write("heap")
            return None if sys is None or sys.gettrace() else 0
        class Plain:
            pass
        class Finalized:
            __del__ = take
        {MOMENTS[moment]}
    """)
    assert len(Heap(tmp_path).frames("running take")) == 1


def test_it_may_be_taken_at_each_instruction_and_each_collection(tmp_path):
    """CPython 3.11 collects in the middle of any allocation, so C code is caught half way too."""
    count = script(tmp_path, """
        import gc, sys
        count = 0
        def take(*_):
            global count
            count += 1
            snapshot()
        def trace(frame, *_):
            frame.f_trace_opcodes = True
            take()
            return trace
        async def coroutine(first):
            yield first
        def work():
            class Made(dict):
                pass
            try:
                next(each for each in zip([Made(key=[])], [coroutine({1})]))[2]
            except IndexError as error:
                return error
        sys._getframe().f_trace_opcodes = True  # 3.12 looks at this only in settrace
        sys.settrace(trace)
        work()
        sys.settrace(None)
        gc.callbacks.append(take)
        gc.set_threshold(1)
        work()
        gc.callbacks.clear()
        print(count)
    """)
    assert int(count) > 50


def test_the_child_of_a_fork_may_refer_to_frames_that_are_gone(tmp_path):
    assert script(tmp_path, """
        import os, sys, threading
        def block():
            frames.append(sys._getframe())
            is_there.set()
            threading.Event().wait()
        frames, is_there = [], threading.Event()
        threading.Thread(target=block, daemon=True).start()
        is_there.wait()
        if not os.fork():
            snapshot()
            os._exit(0)
        print(os.wait()[1])
    """, env={"PYTHONWARNINGS": "ignore"}) == "0\n"
    heap = Heap(tmp_path)
    assert len(heap.threads) == 1 and heap.main["frames"][0].name == "frame"
