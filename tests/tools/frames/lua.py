"""The checks of Lua's frames. A test module gives them the fixture `lua`, which is a Lua."""
from pathlib import Path
from typing import NamedTuple

import pytest

from support import BUILD, JITLAMP, run
from tools.crash.cores import kernel_core
from tools.crash.reports import report
from tools.frames.judge import frames_in, is_in_order, judged_stops, merged, random_stops
from tools.stack.looks import Target, functions_of, look, wait_until

PROGRAMS = Path(__file__).resolve().parent / "programs"
BUILT = BUILD / "tests/tools/frames"
WAITING = PROGRAMS / "waiting.lua"
KINDS_OF_CALL = 27


class Lua(NamedTuple):
    program: str
    library: str
    kind: str  # "luajit" or "lua54"

    def scene(self, name):
        return [self.program, WAITING, name, BUILT / f"libframes_{self.kind}.so",
                BUILT / "libframes_native.so"]


def line_of(text, path=WAITING):
    number, = (at for at, line in enumerate(path.read_text().splitlines(), 1) if text in line)
    return number


def known_calls():
    """What each function of calls.lua may call. One that C calls is named by where it is."""
    def at(text):
        path = str(PROGRAMS / "calls.lua")
        short = path if len(path) < 60 else "..." + path[-56:]
        return f"function <{short}:{line_of(text, PROGRAMS / 'calls.lua')}>"
    body, fail, compare = at("coroutine.wrap"), at("function fail"), at("table.sort")
    library = {"floor", "math.floor", "sort", "table.sort", "yield", "coroutine.yield"}

    def builtin(name):
        return {each for each in library if each.endswith(name)}
    return {"main chunk": {"turn", "flush", "io.flush", "print"},
            "turn": {"branch", "index", "__index", "make", "made", "spread", "resume", "pcall",
                     "collectgarbage", "descend", *builtin("sort")},
            "branch": {"rare", "leaf"}, "rare": {"leaf", "tostring"}, "leaf": builtin("floor"),
            "spread": {"leaf", "select"}, "descend": {"leaf", "descend"}, "make": set(),
            "made": {"leaf"}, "index": {"leaf"}, "__index": {"leaf"}, "pcall": {fail},
            fail: {"error"}, "resume": {body}, body: {"produce"},
            "produce": {"leaf", *builtin("yield")}, compare: {"leaf"},
            **{name: {compare} for name in builtin("sort")},
            **{name: set() for name in builtin("floor") | builtin("yield")}}


def look_at(command, *options, threads=1):
    with Target(*command) as target:
        target.await_calls(threads)
        return look(target.pid, *options)["threads"]


def in_script(thread):
    return [(function, line) for function, file, line in frames_in(thread, "lua")
            if file == str(WAITING)]


def lua_functions(thread):
    return [function for function, _ in in_script(thread)]


def check_refusal(program, version):
    with Target(program, WAITING, "wait") as target:
        target.await_calls()
        report = look(target.pid, status=1)
    thread, = report["threads"]
    assert not frames_in(thread, "lua") and not thread["stopped"]
    message, = report["missing"]
    assert "Lua frames" in message and f"Lua {version}" in message


class LuaChecks:
    def test_its_own_traceback_agrees_on_luacheck(self, lua):
        for own, ours in judged_stops([lua.program, PROGRAMS / "check.lua"], "lua", 20):
            assert ours == own

    def test_its_own_traceback_agrees_on_each_kind_of_call(self, lua):
        for own, ours in judged_stops(lua.scene("judged"), "lua", KINDS_OF_CALL):
            assert ours == own

    def test_no_stop_shows_a_call_that_cannot_happen(self, lua):
        with Target(lua.program, PROGRAMS / "calls.lua") as target:
            outcomes, impossible = random_stops(target.pid, "lua", "main chunk", 40, known_calls())
        assert outcomes["whole"] >= 32 and not impossible

    def test_the_interpreter_is_folded_away_unless_an_option_shows_it(self, lua):
        thread, = look_at(lua.scene("wait"))
        assert in_script(thread) == [("wait", line_of("-- waits")), ("run", line_of("-- plainly")),
                                     ("main chunk", line_of("run()"))]
        assert "read" in functions_of(thread)[0] and not thread["notes"]
        unfolded, = look_at(lua.scene("wait"), "--runtime-frames")
        assert frames_in(unfolded, "lua") == frames_in(thread, "lua")
        assert {"lua_pcall", "lua_pcallk"} & (set(functions_of(unfolded))
                                              - set(functions_of(thread)))

    def test_calls_through_c_stand_in_their_order(self, lua):
        thread, = look_at(lua.scene("callback"))
        assert is_in_order([("lua", "wait"), ("lua", "called_back"), ("native", "c_calls_back"),
                            ("lua", "call_back"), ("lua", "run")], merged(thread))

    def test_coroutines_stand_above_those_that_resumed_them(self, lua):
        thread, = look_at(lua.scene("coroutines"))
        assert is_in_order([("lua", "called_back"), ("native", "c_calls_in"), ("lua", "inner"),
                            ("lua", "outer"), ("lua", "resumed"), ("lua", "pcall"),
                            ("lua", "first"), ("lua", "run"), ("lua", "main chunk")],
                           merged(thread))

    def test_the_running_coroutine_is_noted(self, lua):
        with Target(*lua.scene("coroutine")) as target:
            target.await_calls()
            note, = look(target.pid)["threads"][0]["notes"]
        address = int(target.words[1].removesuffix("false"), 16)
        assert note["kind"] == "runs_coroutine" and note["text"].endswith(hex(address))

    def test_a_loop_that_calls_nothing_has_its_own_line(self, lua):
        with Target(*lua.scene("spin")) as target:
            wait_until(lambda: in_script(look(target.pid, status=None)["threads"][0])[:1]
                       == [("run", line_of("-- spins"))], "the loop")

    def test_names_stay_text(self, lua):
        with Target(*lua.scene("names")) as target:
            target.await_calls()
            assert (r"größe\xff\x1b[2J", r"dir\xff/\x1b[2J.lua", 1) in frames_in(
                look(target.pid)["threads"][0], "lua")
            assert "\x1b" not in run(JITLAMP, "stack", target.pid)

    @pytest.mark.parametrize("byte", [b"\0", b"\x10", b"\xff"])
    def test_a_damaged_function_costs_only_its_own_frame(self, lua, byte):
        with Target(*lua.scene("addresses")) as target:
            target.await_calls()
            before = frames_in(look(target.pid)["threads"][0], "lua")
            with open(f"/proc/{target.pid}/mem", "r+b", buffering=0) as memory:
                memory.seek(int(target.words[1], 16) + 16)
                memory.write(byte * 24)  # which has the way to its prototype
            thread, = look(target.pid, status=1)["threads"]
        after = frames_in(thread, "lua")
        assert before[2][0] == "called_back" and after[2] == (None, None, None)
        assert after[1][1:] == before[1][1:] and after[3:] == before[3:]
        assert "Lua frames are missing" in thread["stopped"]

    def test_a_damaged_state_leaves_the_native_frames_and_says_so(self, lua):
        with Target(*lua.scene("addresses")) as target:
            target.await_calls()
            with open(f"/proc/{target.pid}/mem", "r+b", buffering=0) as memory:
                memory.seek(int(target.words[3], 16))
                memory.write(bytes(64))
            thread, = look(target.pid, status=1)["threads"]
        assert not frames_in(thread, "lua") and "__libc_start_main" in functions_of(thread)
        assert "Lua frames are missing" in thread["stopped"]

    def test_a_deep_stack_is_whole(self, lua):
        thread, = look_at(lua.scene("deep"))
        assert lua_functions(thread) == ["wait", *["deep"] * 10_001, "run", "main chunk"]

    def test_a_crash_in_a_module_shows_the_line_that_called_it(self, lua, tmp_path):
        thread, = report(lua.program, kernel_core(lua.scene("crash"), tmp_path))["threads"]
        assert merged(thread)[:2] == [("native", "c_stores"), ("lua", "store")]
        assert in_script(thread)[0] == ("run", line_of("(nil) -- crashes"))

    def test_python_and_lua_stand_in_their_order(self, lua):
        thread, = look_at(["/usr/bin/python3", PROGRAMS / "two_runtimes.py", lua.library])
        assert [frame for frame in merged(thread) if frame[0] != "native"][1:] == [
            ("lua", "lua_inner"), ("lua", "main chunk"), ("python", "run"),
            ("python", "python_inner"), ("lua", "to_python"), ("lua", "lua_outer"),
            ("lua", "main chunk"), ("python", "run"), ("python", "python_outer"),
            ("python", "<module>")]


def check_trace(thread, marker):
    assert [line for _, line in in_script(thread)[:3]] == [
        line_of(marker), line_of("-- inlines"), line_of("-- loops")]
    assert [(frame["function"], frame["inlined"], frame["approximate"])
            for frame in thread["frames"] if frame["generated"]] == [
        ("effect", True, True), ("middle", True, True), ("in_trace", False, True)]
    assert lua_functions(thread)[3:] == ["run", "main chunk"]
    assert functions_of(thread)[-1] in ("_start", None) and not thread["stopped"]


class LuaJitChecks(LuaChecks):
    def test_calls_through_the_ffi_stand_in_their_order(self, lua):
        thread, = look_at(lua.scene("ffi_callback"))
        assert is_in_order([("lua", "called_back"), ("native", "call_back"), ("lua", "run")],
                           merged(thread))

    def test_a_trace_has_its_inlined_calls_and_its_callers(self, lua):
        thread, = look_at(lua.scene("wait_in_trace"))
        check_trace(thread, "-- reads in a trace")

    def test_a_crash_in_a_trace(self, lua, tmp_path):
        thread, = report(lua.program, kernel_core(lua.scene("crash_in_trace"), tmp_path))["threads"]
        assert merged(thread)[0] == ("native", "store")
        check_trace(thread, "-- crashes in a trace")

    def test_a_fault_in_a_trace(self, lua, tmp_path):
        thread, = report(lua.program, kernel_core(lua.scene("fault_in_trace"), tmp_path))["threads"]
        check_trace(thread, "-- faults in a trace")

    def test_stacks_go_on_through_exits(self, lua):
        with Target(*lua.scene("exits")) as target:
            outcomes, _ = random_stops(target.pid, "lua", "main chunk", 30)
        assert outcomes["whole"] >= 24
