"""What a snapshot holds, as DevTools' engine reads it, and what taking one must not do."""
import json
import re

import pytest

from adapters.lua.drive import LUA, LUAJIT, PROGRAMS, classes, heap, marked_line
from devtools.oracle import NO_DISTANCE, analyse
from support import BUILD, run


class Graph:
    def __init__(self, snapshot):
        self.facts = analyse(BUILD, "edges", snapshot)
        self.names = self.facts["names"]
        self.holders = {}
        for node, references in enumerate(self.facts["references"]):
            for kind, name, target in references:
                self.holders.setdefault(target, []).append((node, kind, str(name)))

    def held(self, how):
        return self.names.index(f"held {how}")

    def box(self, how):
        return next(node for node, kind, _ in self.holders[self.held(how)] if kind == "element")

    def edges_to(self, node):
        return {(kind, name) for _, kind, name in self.holders[node]}

    def target(self, field):
        sample = self.box("element")
        return next(node for _, name, node in self.facts["references"][sample] if name == field)


@pytest.fixture(scope="module")
def graph(runtime, tmp_path_factory):
    snapshot = tmp_path_factory.mktemp("references") / "heap.heapsnapshot"
    runtime.run("references.lua", snapshot, cwd=PROGRAMS)
    return Graph(snapshot)


def test_each_reference_has_its_kind_and_name(graph):
    for how, edge in {
            "element": ("element", "1"), "field": ("property", "field"),
            "key": ("internal", "key"), "data": ("property", "some data"),
            "negative": ("property", "[-1]"), "float": ("property", "[1.5]"),
            "boolean": ("property", "[true]"), "huge": ("property", str(2**40)),
            "object value": ("internal", "value"), "metatable": ("property", "extra"),
            "registry": ("property", "entry"), "type": ("element", "1"),
            "upvalue": ("context", "captured"), "main": ("context", "main_local"),
            "running": ("context", "running"), "outer": ("context", "outer"),
            "loop": ("context", "item"), "below a metamethod": ("context", "caller"),
            "below a hook": ("context", "hooked"), "below an error": ("context", "failed"),
            "parameter": ("context", "parameter"), "inner": ("context", "inner"),
            "extra": ("internal", "temporary"), "in a weak table": ("element", "2")}.items():
        assert edge in graph.edges_to(graph.held(how)), how
        assert graph.facts["distances"][graph.held(how)] != NO_DISTANCE, how
    assert graph.edges_to(graph.box("object key")) == {("internal", "key")}
    assert not any(name == "ended" for edges in graph.holders.values() for _, _, name in edges)


def test_objects_have_the_names_that_the_program_uses(graph):
    body, closure = (marked_line("references.lua", each) for each in ("body", "closure"))
    for field, name in {"instance": "Point", "inheritor": "Point", "named": "My Class",
                        "record": "{x, y}", "file": "FILE*", "kept": "table",
                        "closure": f"closure references.lua:{closure}",
                        "paused": f"coroutine references.lua:{body}",
                        "fresh": f"coroutine references.lua:{body}"}.items():
        assert graph.names[graph.target(field)] == name
    assert graph.facts["dominators"][graph.held("inner")] == graph.target("paused")


def test_weak_tables_retain_what_the_collector_would_keep(runtime, graph):
    distances, dominators = graph.facts["distances"], graph.facts["dominators"]
    assert distances[graph.box("weak value")] == distances[graph.box("weak key")] == NO_DISTANCE
    if runtime == LUA:
        assert distances[graph.box("of a dead key")] == NO_DISTANCE
        assert dominators[graph.box("of a live key")] == graph.target("kept")
    else:
        assert dominators[graph.box("of a dead key")] == graph.target("keys")
        assert dominators[graph.box("of a live key")] == graph.target("keys")


def test_strings_and_keys_can_be_left_out(runtime, tmp_path):
    runtime.run("references.lua", tmp_path / "heap", "omit", cwd=PROGRAMS)
    text = (tmp_path / "heap").read_text()
    assert "held field" not in text and "held key" not in text and "some data" not in text
    assert '"captured"' in text and '"field"' in text and "Point" in classes(tmp_path / "heap")


def test_no_data_is_left_in_a_key_or_a_name(runtime, tmp_path):
    def written(*options):
        runtime.run(PROGRAMS / "secrets.lua", tmp_path / "heap", *options)
        graph = Graph(tmp_path / "heap")
        return {*graph.names, *(name for edges in graph.holders.values() for _, _, name in edges)}

    secrets = {"4111111111111111", "987654321", "777", "[-987654322]", "[9876.5]", "[true]",
               "secret_key", "secret_name", "secret_registered", "secret_loaded", "{secret_loaded}",
               "secret_parsed", "secret_chunk", "secret_upvalue", "secret_local", "secret_userdata"}
    whole = written()
    assert secrets <= whole
    shown = written("omit")
    assert not secrets & shown and "secret_" not in (tmp_path / "heap").read_text()
    assert {"600", "FILE*", "Account", "{balance}"} <= shown
    assert ("cdata<struct point>" in shown) == ("cdata<struct secret_tag>" in whole)


def test_functions_keep_their_names_after_their_modules_chunk_is_freed(runtime, tmp_path):
    (tmp_path / "shop.lua").write_text("""local M, Cart = {}, {}
        function M.forget() end
        function Cart.refund() end
        M.cart = setmetatable({}, {__index = Cart})
        return M""")
    (tmp_path / "main.lua").write_text(
        'require("shop"); collectgarbage(); require("jitlamp").heap_snapshot("heap")')
    runtime.run("main.lua", cwd=tmp_path)
    assert {"forget ./shop.lua:2", "refund ./shop.lua:3"} <= set(Graph(tmp_path / "heap").names)


def test_functions_and_coroutines_have_locations(runtime, tmp_path):
    runtime.run("references.lua", tmp_path / "heap", cwd=PROGRAMS)
    file = json.loads((tmp_path / "heap").read_text())
    meta = file["snapshot"]["meta"]
    width, name = len(meta["location_fields"]), meta["node_fields"].index("name")
    rows = [dict(zip(meta["location_fields"], file["locations"][at:at + width]))
            for at in range(0, len(file["locations"]), width)]
    lines = {file["strings"][file["nodes"][row["object_index"] + name]]: row["line"] + 1
             for row in rows}
    body, closure = (marked_line("references.lua", each) for each in ("body", "closure"))
    assert lines[f"closure references.lua:{closure}"] == closure
    assert lines[f"coroutine references.lua:{body}"] == body
    assert all(" references.lua:" in name for name in lines)
    assert "references.lua" in file["strings"]
    assert file["snapshot"]["resident_bytes"] > 10**6


@pytest.mark.parametrize("kind", ["nothing", "records", "strings", "closures", "code", "emptied",
                                  "coroutines", "native"])
def test_the_total_is_the_collectors(runtime, kind, tmp_path):
    counted = int(runtime.run(PROGRAMS / "mixture.lua", kind, 3000, tmp_path / "heap"))
    summary = heap("summary", tmp_path / "heap")
    if runtime == LUA:
        assert summary["total_size"] == counted
    else:
        # Nothing refers to the parser's reserved words.
        assert 0 <= counted - summary["total_size"] < 2000
        # The state takes what no object has, which must be just the table of strings and buffers.
        found = classes(tmp_path / "heap")
        assert found["Lua state"]["shallow_size"] < 20_000 + 32 * found["(string)"]["count"]
    assert "not counted" in summary["note"]


def test_cdata_goes_by_its_c_type(tmp_path):
    LUAJIT.script("""
        local ffi = require "ffi"
        ffi.cdef "struct point { double x, y; }; typedef union { int i; } anonymous;"
        kept = {ffi.new("struct point"), ffi.new("uint8_t[?]", 1e6), ffi.new("uint8_t[?]", 1),
                ffi.new("const struct point *[3]"), ffi.new("anonymous"), ffi.new("float *")}
        require("jitlamp").heap_snapshot("heap")""", tmp_path)
    found = classes(tmp_path / "heap")
    assert found["cdata<struct point>"]["shallow_size"] == 32
    assert found["cdata<uint8_t[]>"]["count"] == 2
    assert found["cdata<uint8_t[]>"]["shallow_size"] > 10**6
    assert {"cdata<struct point*[]>", "cdata<float*>"} <= set(found)
    assert any(re.fullmatch(r"cdata<union \d+>", name) for name in found)


def test_a_trace_retains_its_constants(tmp_path):
    LUAJIT.script("""
        local function call(f) for _ = 1, 200 do f() end end
        do local big = ("x"):rep(1e6); call(function() return big end) end
        for _ = 1, 8 do collectgarbage() end
        require("jitlamp").heap_snapshot("heap")""", tmp_path, "-ljitlamp")
    [suspect] = heap("suspects", tmp_path / "heap")["suspects"]
    assert [step["edge"] for step in suspect["path"]][2:6] == [
        "call", "prototype", "trace", "constant"]


def test_depth_cycles_and_metamethods(runtime, tmp_path):
    runtime.run(PROGRAMS / "hostile.lua", tmp_path / "heap", 200_000)
    assert classes(tmp_path / "heap")["Link"]["count"] == 200_000


def test_no_freed_object_is_read_in_any_phase_of_the_collector(runtime, tmp_path):
    """The host gives Lua malloc, so that valgrind sees each free."""
    output = run("valgrind", "-q", "--error-exitcode=9", "--undef-value-errors=no",
                 BUILD / f"tests/adapters/lua/host_{runtime.abi}", "1", PROGRAMS / "phases.lua",
                 tmp_path / "heap", env=runtime.environment())
    snapshots, cycles = map(int, output.split())
    assert snapshots >= 10 * cycles > 0


def test_work_grows_with_the_heap(runtime, tmp_path):
    def instructions(count):
        output = run("valgrind", "--tool=callgrind", "--callgrind-out-file=/dev/null",
                     "--toggle-collect=snapshot_write", runtime.program, PROGRAMS / "leaks.lua",
                     "listeners", count, tmp_path / "heap", tmp_path / "heap",
                     env=runtime.environment())
        return int(re.search(r"Collected : (\d+)", output)[1])

    assert 3 < instructions(2000) / instructions(200) < 11


def test_bad_arguments_and_paths_raise_errors(runtime, tmp_path):
    (tmp_path / "folder").mkdir()
    output = runtime.script(r"""
        local snapshot = require("jitlamp").heap_snapshot
        for _, case in ipairs {{"missing/heap"}, {"folder"}, {""}, {"a\0b"}, {}, {1},
                               {"heap", 1}, {"heap", {omit = true}}} do
            print(pcall(snapshot, case[1], case[2]))
        end
        print(pcall(snapshot, "heap"))""", tmp_path).splitlines()
    for line, cause in zip(output, [
            "missing/heap.*No such file", "folder", "jitlamp: ", "zero byte", "string expected",
            "string expected", "table expected", "unknown option 'omit'"]):
        assert re.match(f"false\t.*{cause}", line)
    assert output[8:] == ["true\theap"]
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["folder", "heap", "script.lua"]
