"""Leaks that look like what a program has from its start, and healthy programs that look like
leaks. Where one snapshot cannot tell, the verdict has to say so, and to name what it set aside."""
import os
import re

import pytest

from adapters.lua.drive import LUA, LUAJIT
from adapters.python.snapshots import script
from support import run
from tools.snapshot.browser import Browser
from tools.snapshot.dumps import JAVA_SOURCES, QUICK_START
from tools.snapshot.heaps import PROGRAMS, Graph, heap, heap_json


def sole_suspect(path):
    suspect, = heap_json("suspects", path)["suspects"]
    assert suspect["freed_size"] >= 0.8 * suspect["retained_size"], suspect["text"]
    return suspect


def fields_of(suspect):
    return sorted(holder.get("field") for holder in suspect["holders"])


def sole_set_aside(path):
    found = heap_json("suspects", path)
    assert found["suspects"] == [] and not found["is_clear"]
    text = heap("suspects", path)
    assert text.startswith("Not settled") and "`jitlamp heap diff` shows whether it grows" in text
    pile, = found["set_aside"]
    return pile, text


def from_python(directory, source):
    script(directory, source)
    return directory / "heap"


@pytest.mark.parametrize("name", ["f'job_{at}'", "'job' + ''.join('ghijklmnop'[int(digit)] "
                                                 "for digit in str(at))"], ids=["numbers", "words"])
def test_python_modules_that_are_made_for_each_job(name, tmp_path):
    suspect = sole_suspect(from_python(tmp_path, f"""
        import sys, types
        # An installed package's .pth file may have made a namespace package, which has no file.
        for key, module in list(sys.modules.items()):
            if hasattr(module, '__path__') and not getattr(module, '__file__', None):
                del sys.modules[key]
        for at in range(100):
            module = sys.modules[{name}] = types.ModuleType({name})
            exec('rows = [bytes(500) for _ in range(50)]', vars(module))
        del module
        snapshot()"""))
    # jitlamp's own two modules lie in no library's folder here.
    assert 100 <= suspect["count"] <= 102 and "in the variable `modules` of sys." in suspect["text"]
    assert fields_of(suspect) == ["modules"]


def test_names_of_one_size_that_modules_share_are_no_series(tmp_path):
    (tmp_path / "site-packages").mkdir()
    for at in range(20):
        (tmp_path / f"site-packages/part{at}.py").write_text(
            "".join(f"name_{at}_{index:0100} = None\n" for index in range(500)))
    path = from_python(tmp_path, """
        import sys
        sys.path.append('site-packages')
        for at in range(20):
            __import__(f'part{at}')
        snapshot()""")
    assert heap_json("suspects", path)["suspects"] == []


def test_generated_modules_are_one_class_in_a_difference(tmp_path):
    script(tmp_path, """
        import sys, types, uuid
        for path in 'ab':
            for _ in range(100):
                name = f'job_{uuid.uuid4().hex}'
                sys.modules[name] = types.ModuleType(name)
                sys.modules[name].rows = bytes(10_000)
            jitlamp.heap_snapshot(path)""")
    largest = heap_json("diff", "a", "b", cwd=tmp_path)["paths"][0]
    assert (largest["class"], largest["count"]) == ("globals of job_*", 100)


@pytest.mark.parametrize("folder, is_suspect", [("app", True), ("site-packages", False)])
def test_a_python_module_without_functions_is_known_by_its_file(folder, is_suspect, tmp_path):
    (tmp_path / folder).mkdir()
    (tmp_path / folder / "state.py").write_text("seen = [bytes(10_000) for _ in range(200)]")
    path = from_python(tmp_path, f"""
        import sys
        sys.path.append('{folder}')
        import state
        del state
        snapshot()""")
    text = sole_suspect(path)["text"] if is_suspect else sole_set_aside(path)[1]
    assert re.search(r"200 bytes objects hold 2.0 MB.*`seen` of state", text, re.DOTALL)


def test_a_few_fields_that_are_each_under_the_least_size(tmp_path):
    path = from_python(tmp_path, """
        class Server: pass
        server = Server()
        for name in 'abcdef':
            setattr(server, name, [bytes(8000) for _ in range(100)])
        snapshot()""")
    found = heap_json("suspects", path)
    assert sorted(field for each in found["suspects"] for field in fields_of(each)) == [*"abcdef"]
    assert re.match(r"These suspects are each under 1.0 MB, but together they hold 4.8 MB",
                    heap("suspects", path))


def test_a_few_threads_that_are_each_under_the_least_size(tmp_path):
    found = heap_json("suspects", from_python(tmp_path, """
        import threading
        started = threading.Barrier(5)
        def work():
            buffer = bytes(600_000)
            started.wait()
            threading.Event().wait()
        for _ in range(4):
            threading.Thread(target=work, daemon=True).start()
        started.wait()
        snapshot()"""))
    assert [fields_of(each) for each in found["suspects"]] == [["buffer"]] * 4


def test_one_small_pile_is_no_suspect(tmp_path):
    path = from_python(tmp_path, "kept = [bytes(4000) for _ in range(100)]; snapshot()")
    assert heap_json("suspects", path)["is_clear"]


@pytest.mark.parametrize("passed", ["args=[buffer]", "args=(buffer,)", "kwargs={'buffer': buffer}"])
def test_threads_own_their_arguments(passed, tmp_path):
    suspect = sole_suspect(from_python(tmp_path, f"""
        import threading
        started = threading.Barrier(21)
        def watch(buffer):
            started.wait()
            threading.Event().wait()
        for at in range(20):
            buffer = [bytes(200_000 if at % 2 else 10_000)]
            threading.Thread(target=watch, {passed}, daemon=True).start()
        del buffer
        started.wait()
        snapshot()"""))
    assert re.search(r"(?s)20 threads hold.*Each is a root.*running watch", suspect["text"])


def test_what_grows_inside_each_member_is_named(tmp_path):
    suspect = sole_suspect(from_python(tmp_path, """
        class Tenant:
            def __init__(self):
                self.history = [bytes(1000) for _ in range(100)]
        tenants = {(Tenant(),): None for _ in range(50)}
        snapshot()"""))
    assert re.search(r"size is in:\n +\[0\] +-> Tenant @\d+\n +\.history -> list", suspect["text"])


def test_a_python_path_begins_at_the_users_code(tmp_path):
    suspect = sole_suspect(from_python(tmp_path, """
        import logging
        def start():
            kept = [bytes(10_000) for _ in range(300)]
            logging.getLogger().addFilter(lambda record: kept)
        start()
        del logging
        snapshot()"""))
    assert re.search(r"roots:\n +\(\d steps in the runtime\) -> list @\d+\n +\[0\] +-> .*lambda",
                     suspect["text"]), suspect["text"]


def test_memory_outside_the_heap(tmp_path):
    script(tmp_path, """
        import mmap
        kept = []
        for path in 'ab':
            jitlamp.heap_snapshot(path)
            kept.append(mmap.mmap(-1, 80_000_000, mmap.MAP_PRIVATE | mmap.MAP_POPULATE))""")
    assert heap("suspects", tmp_path / "a").startswith("Nothing piles up")
    assert re.match("Not settled.*memory is outside the heap", heap("suspects", tmp_path / "b"))
    before, after = heap_json("diff", "a", "b", cwd=tmp_path)["resident_sizes"]
    assert after - before > 70_000_000
    assert "Most of that is outside the heap" in heap("diff", "a", "b", cwd=tmp_path)


def test_node_workers_have_heaps_of_their_own(tmp_path):
    run("node", "-e", """const {Worker} = require('worker_threads'), v8 = require('v8');
        v8.writeHeapSnapshot('a');
        new Worker('setInterval(() => {}, 1000)', {eval: true}).on('online', () => {
            v8.writeHeapSnapshot('b');
            process.exit();
        });""", cwd=tmp_path)
    assert re.match("(?s)Nothing piles up.*native memory", heap("suspects", tmp_path / "a"))
    assert re.match("(?s)Not settled.*heap of its own", heap("suspects", tmp_path / "b"))


def from_ruby(directory, source):
    (directory / "app.rb").write_text(f"""require "objspace"
        {source}
        GC.start
        File.open("heap.json", "w") {{ |file| ObjectSpace.dump_all(output: file) }}""")
    run("ruby", "--disable-gems", "app.rb", cwd=directory)
    return directory / "heap.json"


@pytest.mark.parametrize("source, words", [
    ("module Shop; SEEN = Array.new(2000) { 'x' * 1000 }; end",
     r"(?s)2,000 String.*in module Shop\."),
    ("""class View; end
        1000.times { |at| View.class_eval("def page#{at}; '#{'x' * 2000}#{at}'; end") }""",
     r"(?s)1,000 \(VM ment\).*by the class View"),
    ("""module Jobs; end
        200.times { |at| Jobs.const_set("J#{at}", Class.new { @rows = 'x' * 10_000 }) }""",
     r"(?s)200 class Jobs::\*.*by the module Jobs"),
], ids=["constant", "methods", "classes"])
def test_what_a_ruby_program_keeps_in_its_own_modules(source, words, tmp_path):
    assert re.search(words, sole_suspect(from_ruby(tmp_path, source))["text"])


def test_a_ruby_path_begins_at_the_users_code(tmp_path):
    (tmp_path / "gems").mkdir()
    (tmp_path / "gems/kit.rb").write_text("module Kit; module Plugins; ALL = []; end; end")
    path = from_ruby(tmp_path, """require './gems/kit'
        Kit::Plugins::ALL << Module.new { const_set(:SEEN, Array.new(5000) { 'x' * 1000 }) }""")
    text = sole_suspect(path)["text"]
    assert re.search(r"roots:\n +\(\d steps in the runtime\) -> module Kit::Plugins", text), text


def test_the_stack_of_rubys_main_thread_is_no_suspect(tmp_path):
    assert heap_json("suspects", from_ruby(tmp_path, ""))["is_clear"]


def test_a_gems_table_is_named(tmp_path):
    (tmp_path / "gems").mkdir()
    (tmp_path / "gems/words.rb").write_text("module Words ALL = Array.new(2000) { 'x' * 999 } end")
    pile, text = sole_set_aside(from_ruby(tmp_path, "require './gems/words'"))
    assert (pile["reason"], pile["count"]) == ("library", 2000) and "in module Words" in text


def test_a_ruby_dump_that_has_lost_lines(tmp_path):
    path = from_ruby(tmp_path, "")
    lines = path.read_text().splitlines(keepends=True)
    strings = [line for line in lines if '"type":"STRING"' in line]
    lost = set(strings[::len(strings) // 10])
    path.write_text("".join(line for line in lines if line not in lost))
    assert re.match(r"(?s)Not settled.*may not be whole.*lacks the targets", heap("suspects", path))
    assert "lacks the targets" in heap_json("diff", path, path)["warnings"][0]


def from_node(directory, sizes, when):
    for at, size in enumerate(sizes):
        (directory / f"part{at}.js").write_text(f"exports.rows = Array({size}).fill({at});")
    (directory / "main.js").write_text(f"""
        for (let at = 0; at < {len(sizes)}; at++) require(`./part${{at}}`);
        const write = () => require('v8').writeHeapSnapshot('heap');
        {when};""")
    run("node", "main.js", cwd=directory)
    return directory / "heap"


@pytest.mark.parametrize("when", ["write()", "setTimeout(write)"])
def test_modules_of_many_sizes_are_the_program(when, tmp_path):
    pile, _ = sole_set_aside(from_node(tmp_path, [60_000 // at for at in range(2, 100)], when))
    assert (pile["reason"], pile["class"]) == ("program", "Module")


@pytest.mark.parametrize("when", ["write()", "setTimeout(write)"])
def test_modules_of_one_size_have_piled_up(when, tmp_path):
    suspect = sole_suspect(from_node(tmp_path, [5000] * 100, when))
    assert [field.strip("_") for field in fields_of(suspect)] == ["cache", "children"]


def test_an_es_module_that_is_imported_again_and_again(tmp_path):
    (tmp_path / "page.mjs").write_text("export const rows = Array(5000).fill(0);")
    (tmp_path / "main.mjs").write_text("""import v8 from 'v8';
        for (let at = 0; at < 100; at++) await import(`./page.mjs?${at}`);
        v8.writeHeapSnapshot('heap');""")
    run("node", "main.mjs", cwd=tmp_path)
    assert heap_json("suspects", tmp_path / "heap")["suspects"][0]["retained_size"] > 4_000_000


@pytest.mark.parametrize("runtime", [LUA, LUAJIT], ids=str)
@pytest.mark.parametrize("functions", [0, 150])
def test_a_healthy_lua_program(runtime, functions, tmp_path):
    (tmp_path / "tools.lua").write_text("local M = {}\n" + "".join(
        f"function M.f{at}(x) {'x = x * 3 + 1 ' * (3000 // (at + 5))} return x end\n"
        for at in range(functions)) + "return M")
    (tmp_path / "main.lua").write_text(f"""package.loaded.tools = dofile('{tmp_path}/tools.lua')
        collectgarbage() require('jitlamp').heap_snapshot('{tmp_path}/heap')""")
    runtime.run(tmp_path / "main.lua")
    found = heap_json("suspects", tmp_path / "heap")
    assert found["suspects"] == [] and found["is_clear"] == (not functions)


def test_a_lua_function_in_a_path_has_its_source_once(tmp_path):
    (tmp_path / "main.lua").write_text(f"""do local seen = {{}} function forget() seen = nil end
        for at = 1, 500 do seen[at] = ('x'):rep(1000) .. at end end
        collectgarbage() require('jitlamp').heap_snapshot('{tmp_path}/heap')""")
    LUA.run(tmp_path / "main.lua")
    text = sole_suspect(tmp_path / "heap")["text"]
    assert re.search(r"(?m)\.forget +-> forget .*\(\) @\d+$", text), text


def test_a_lua_path_begins_at_the_module(tmp_path):
    (tmp_path / "main.lua").write_text(f"""package.loaded.shop = {{orders = {{}}}}
        for at = 1, 500 do package.loaded.shop.orders[at] = ('x'):rep(1000) .. at end
        collectgarbage() require('jitlamp').heap_snapshot('{tmp_path}/heap')""")
    LUA.run(tmp_path / "main.lua")
    assert re.search(r"\(3 steps in the runtime\).*\n +\.shop .*\n +\.orders",
                     sole_suspect(tmp_path / "heap")["text"])


@pytest.fixture(scope="module")
def from_java(tmp_path_factory):
    classes = tmp_path_factory.mktemp("classes")
    run("javac", *(f"-J{option}" for option in QUICK_START), "-d", classes,
        JAVA_SOURCES / "Hoards.java")

    def dump(kind, rounds=1):
        paths = [tmp_path_factory.mktemp(kind) / "heap.hprof" for _ in range(rounds)]
        run("java", *QUICK_START, "-cp", classes, "Hoards", kind, *paths)
        return paths
    return dump


def test_direct_buffers_are_outside_the_heap(from_java):
    found = heap_json("suspects", *from_java("direct"))
    assert not found["is_clear"]
    assert re.search(r"There are 10\d direct buffers", " ".join(found["caveats"]))


def test_a_table_of_the_jdks_is_named(from_java):
    pile, text = sole_set_aside(*from_java("files"))
    assert pile["count"] == 2000 and "`files` of class java.io.DeleteOnExitHook" in text


def test_a_table_of_the_jdks_with_the_users_objects_is_a_suspect(from_java):
    suspect = sole_suspect(*from_java("hooks"))
    assert (suspect["class"], suspect["count"]) == ("Hoards$Hook", 500)


def test_a_few_large_direct_buffers_are_measured(from_java):
    first, second = from_java("large", 2)
    assert re.search(r"(?s)^Not settled.*direct buffers, with 10\.0 MB", heap("suspects", first))
    before, after = (heap_json("summary", path)["total_size"] for path in (first, second))
    assert after - before == pytest.approx(10_000_000, abs=500_000)


def test_a_backed_up_executor_is_named_with_its_tasks(from_java):
    text = heap("suspects", *from_java("queue"))
    assert '(thread "pool-1-thread-1")' in text
    assert re.search(r"\.item +-> Hoards\$Job @\d+\n +\.ticket", text)


def test_a_dictionary_that_outgrows_its_names_keeps_its_entries(tmp_path):
    def write(count):
        graph = Graph()
        table = graph.hold(graph.top, "table", "Table", 10)
        for at in range(count):
            graph.hold(graph.hold(table, f"key{at}", "Row", 100), "cell", "Cell", 10)
        return graph.write(tmp_path / str(count), jitlamp={"version": 1, "stable_ids": False})

    assert {row["name"]: (row["added_count"], row["removed_count"])
            for row in heap_json("diff", write(10), write(50))["classes"]} == {
        "Row": (40, 0), "Cell": (40, 0)}


def test_javas_sets_and_the_order_of_its_dumps(from_java):
    first, second = from_java("set", 2)
    assert "in the field `open` of class Hoards." in sole_suspect(second)["text"]
    os.utime(second, (0, 0))
    found = heap_json("diff", second, first)
    assert (found["order"], found["warnings"]) == ([1, 0], [])
    assert "order" not in heap_json("diff", "--by-path", second, first)
    for spelled, meant in (("[B", "byte[]"), ("java/util/HashMap", "java.util.HashMap"),
                           ("[Ljava.lang.Object;", "java.lang.Object[]")):
        assert f'did you mean "{meant}"' in heap("paths", first, spelled, status=1)


def test_many_small_threads_and_soft_references(from_java):
    path, = from_java("pools")
    text = heap("suspects", path)
    assert re.match(r"(?s)Not settled.*There are 1\d\d threads.*only by soft references", text)
    assert heap_json("suspects", path)["soft_size"] >= 100 * 20_000
    assert re.search(r"(?s)held by a soft reference.*\.threadLocals.*\{referent\} +-> Hoards\$Scr",
                     heap("paths", path, "Hoards$Scratch"))
    row, = (row for row in heap_json("summary", path)["classes"] if row["name"] == "byte[]")
    assert row["distance"] > 0


def test_iframes(tmp_path):
    scripts = {"healthy": "function hook() {}", "map": "parent.register(function hook() {})",
               "listener": "parent.addEventListener('message', function hook() {})"}
    with Browser(tmp_path) as browser:
        for name, source in scripts.items():
            browser.open(PROGRAMS / "frames.html")
            browser.evaluate(f"visit(12, {source!r})")
            browser.settle()
            browser.call("HeapProfiler.collectGarbage")
            browser.write_snapshot(tmp_path / name)
    assert heap_json("suspects", tmp_path / "healthy")["suspects"] == []
    for name, holder in (("map", "in the variable `hooks`"), ("listener", "by the Window")):
        text = sole_suspect(tmp_path / name)["text"]
        assert "12 detached iframes" in text and holder in text and "hook()" in text, text
    assert 'See also "Detached Window"' in heap("paths", tmp_path / "map", "Window")


def test_parts_that_members_share_make_no_second_suspect(tmp_path):
    graph = Graph()
    queue = graph.hold(graph.top, "queue", "Queue", 10)
    pools = [graph.add("Pool", 100_000) for _ in range(50)]
    for at in range(2000):
        graph.link(graph.hold(queue, at, "Chunk", 1000), pools[at % 50], "pool")
    suspect = sole_suspect(graph.write(tmp_path / "made"))
    assert (suspect["class"], suspect["count"], suspect["retained_size"]) == ("Chunk", 2000, 7e6)


def test_a_holder_that_a_later_one_makes_needless_is_left_out(tmp_path):
    graph = Graph()
    rows = graph.add("Rows", 10)
    for at in range(100):
        graph.link(graph.hold(rows, at, "Row", 100_000), rows, "owner")
    index = graph.hold(graph.top, "index", "Index", 10)
    for at, edge in enumerate(graph.nodes[rows]["edges"]):
        graph.link(index, edge["to"], at)
    for at, name in enumerate(["first", "second"]):
        view = graph.hold(graph.hold(graph.top, name, "Pane", 10), "view", "View", 10)
        graph.link(view, graph.nodes[rows]["edges"][at]["to"], name)
    assert fields_of(sole_suspect(graph.write(tmp_path / "made"))) == ["index", "owner"]


def of_own_writer(path, count):
    graph = Graph()
    for at in range(count):
        graph.hold(graph.top, at, "Row", 1000)
    return graph.write(path, jitlamp={"version": 1, "stable_ids": False})


@pytest.mark.parametrize("counts, times, doubt", [
    ((10, 20, 30), (1, 2, 3), None), ((10, 30, 20), (1, 2, 3), None),
    ((10, 30, 20), (1, 3, 2), "1 was written after 2"), ((30, 20, 10), (1, 2, 3), "only shrinks")])
def test_files_that_do_not_show_their_order(counts, times, doubt, tmp_path):
    for at, (count, time) in enumerate(zip(counts, times)):
        os.utime(of_own_writer(tmp_path / str(at), count), (time, time))
    text = heap("diff", *"012", cwd=tmp_path)
    assert re.match(f"Warning: Are the files in order.*{doubt}" if doubt else "The heap went", text)


def test_files_that_cannot_be_compared(tmp_path):
    whole = from_node(tmp_path, [], "write()")
    heap("shrink", whole, "--keep", 100, "-o", tmp_path / "small")
    assert "The file is shrunk" in heap("suspects", tmp_path / "small")
    assert re.match("Warning: .*small is shrunk", heap("diff", whole, tmp_path / "small"))
    assert re.match("Warning: .*different runtimes",
                    heap("diff", whole, of_own_writer(tmp_path / "other", 10)))
    assert "not compressed" in heap("shrink", whole, "-o", tmp_path / "small.gz", status=2)
