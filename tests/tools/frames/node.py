"""The checks of node's frames. A test module gives them the fixture `node`."""
from pathlib import Path

from support import BUILD, JITLAMP, run
from tools.crash.cores import kernel_core
from tools.frames.judge import frames_in, is_in_order, judged_stops, merged, random_stops
from tools.generated.running import report_of
from tools.generated.runtimes import changed_node
from tools.stack.looks import Target, functions_of, look, wait_until

PROGRAMS = Path(__file__).resolve().parent / "programs/node"
WAITING = PROGRAMS / "waiting.js"
ADDON = BUILD / "tests/tools/frames/libframes_node.so"
CALLS = {"turn": {"Item", "outer", "descend", "map", "key", "match", "fresh", "produce", "next",
                  "fail", "[Symbol.iterator]"},
         "map": {"key"}, "next": {"produce"}, "match": {"test"}, "Item": {"leaf"},
         "outer": {"inner"}, "inner": {"leaf"}, "key": {"leaf"}, "descend": {"descend", "leaf"},
         "fresh": {"leaf"}, "produce": {"leaf"}, "leaf": set(), "fail": set(),
         "main": {"turn", "Function", "eval", "anonymous", "writeSync", "require"}}


def place_of(text):
    number, = (at for at, line in enumerate(WAITING.read_text().splitlines(), 1) if text in line)
    return str(WAITING), number


def own_frames(thread):
    return [frame for frame in frames_in(thread, "javascript") if frame[1] == str(WAITING)]


def own_functions(thread):
    return [function for function, _, _ in own_frames(thread)]


def waiting_thread(target, *options):
    """It says that it is ready a moment before it waits."""
    def find():
        return [thread for thread in look(target.pid, *options, status=None)["threads"]
                if ("wait", *place_of("fs.readSync")) in own_frames(thread)
                and "read" in (functions_of(thread)[0] or "")]
    thread, = wait_until(find, "a thread that waits")
    assert not thread["stopped"]
    return thread


def look_at(node, scene, *options):
    with Target(node, WAITING, scene, ADDON) as target:
        return waiting_thread(target, *options)


def crash_report(command, directory):
    core = kernel_core(command, directory)
    try:
        return report_of(JITLAMP, "crash", core)
    finally:
        core.unlink()


def crashed_thread(command, directory):
    return crash_report(command, directory)["threads"][0]


class NodeChecks:
    def test_its_own_trace_agrees_in_every_tier(self, node):
        command = [node, "--allow-natives-syntax", PROGRAMS / "tiers.js"]
        with Target(*command) as target:
            count = int(target.words[0])
        assert count > 25
        for own, ours in judged_stops(command, "javascript", count):
            assert ours == own

    def test_no_stop_shows_a_call_that_cannot_happen(self, node):
        with Target(node, PROGRAMS / "calls.js") as target:
            outcomes, impossible = random_stops(target.pid, "javascript", "main", 20, CALLS)
        assert outcomes["whole"] >= 15 and not impossible, (outcomes, impossible)

    def test_calls_through_an_addon_stand_in_their_order(self, node):
        thread = look_at(node, "callback")
        assert is_in_order([("javascript", "wait"), ("javascript", "calledBack"),
                            ("native", "call_back"), ("javascript", "callback"),
                            ("native", "_start")], [(language, function or "_start")
                                                    for language, function in merged(thread)])
        assert not any("Builtins_" in (function or "") for function in functions_of(thread))

    def test_a_worker(self, node):
        assert own_functions(look_at(node, "worker")) == ["wait", "inWorker", "<anonymous>"]

    def test_a_call_through_webassembly(self, node):
        assert own_functions(look_at(node, "wasm")) == ["wait", "calledBack", "wasm", "<anonymous>"]

    def test_a_regular_expression_that_does_not_end(self, node):
        def find():
            thread = look(target.pid, status=None)["threads"][0]
            return functions_of(thread)[0] == "<regular expression>" and thread

        with Target(node, WAITING, "regexp") as target:
            thread = wait_until(find, "the regular expression")
        assert own_frames(thread)[0] == ("regexp", *place_of("'a'.repeat"))
        assert not thread["stopped"]

    def test_a_stripped_node_has_builtins_by_name(self, node, tmp_path):
        command = changed_node(node, tmp_path, lambda path: run("strip", path))
        with Target(*command, WAITING, "wait") as target:
            thread = waiting_thread(target, "--runtime-frames")
        assert is_in_order(["wait", "Builtins_JSEntryTrampoline", "Builtins_JSEntry"],
                           functions_of(thread))

    def test_its_own_modules_have_the_same_lines_in_a_core(self, node, tmp_path):
        def internal_frames(thread):
            return [frame for frame in frames_in(thread, "javascript")
                    if (frame[1] or "").startswith("node:internal/modules/")]
        live = internal_frames(look_at(node, "wait"))
        assert live and all(line for _, _, line in live)
        report = crash_report([node, WAITING, "abort"], tmp_path)
        assert internal_frames(report["threads"][0]) == live and not report["message"]

    def test_the_abort_for_an_uncaught_exception_says_so(self, node, tmp_path):
        report = crash_report([node, "--abort-on-uncaught-exception", WAITING, "fail"], tmp_path)
        assert report["message"]["kind"] == "javascript exception"
        assert own_frames(report["threads"][0])[0] == ("fail", *place_of("null.price"))

    def test_the_text_of_a_builtin_of_evaluated_code_and_of_a_long_line(self, node):
        with Target(node, WAITING, "evaluated") as target:
            waiting_thread(target)
            text = run("sh", "-c", f"{JITLAMP} stack {target.pid}; true")
        rows = [line.split()[2:] for line in text.splitlines() if " javascript " in line]
        first = rows.index(["wait", "{}:{}".format(*place_of("fs.readSync"))])
        assert rows[first + 1:first + 4] == [["far", "<anonymous>:3:301"], ["map"],
                                             ["eval", "<anonymous>:4"]]

    def test_an_es_module_has_its_source(self, node, tmp_path):
        line = "fs.writeSync(1, 'ready\\n'); fs.readSync(0, Buffer.alloc(1));"
        module = tmp_path / "é 100%41#?.mjs"
        module.write_text(f"import fs from 'fs';\n{line}\n")
        url = module.as_uri() + "?version=2#part"

        def find():
            frames = look(target.pid, "--source", status=None)["threads"][0]["frames"]
            return [frame["source"] for frame in frames if frame["file"] == url]

        with Target(node, "-e", f"import('{url}')") as target:
            assert wait_until(find, "the module") == [line]

    def test_the_abort_when_memory_runs_out_shows_the_line(self, node, tmp_path):
        report = crash_report([node, "--max-old-space-size=16", WAITING, "leak"], tmp_path)
        assert report["message"]["kind"] == "out of memory"
        assert report["message"]["text"] == "the JavaScript heap ran out"
        thread = report["threads"][0]
        assert own_frames(thread)[0] == ("leak", *place_of("kept.push"))
        assert not thread["stopped"]
