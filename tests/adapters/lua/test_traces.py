"""LuaJIT's traces under real gdb and perf."""
import json
import re
import shutil
from pathlib import Path

import pytest

from adapters.lua.drive import HERE, LUAJIT, PROGRAMS, callers_of_an_exit, marked_line
from listeners.profiles import inject, is_generated, perf, reaches_main, record, stacks
from support import BUILD, JITLAMP, ROOT, run

STOCK_GDB = ["gdb", "-ex", "set breakpoint pending on"]
OUR_GDB = [JITLAMP, "gdb"]


def debug(debugger, commands, *arguments, program="luajit", **variables):
    return run(*debugger, "-nx", "-batch", *(word for each in commands for word in ("-ex", each)),
               "--args", program, "-ljitlamp", *arguments, cwd=PROGRAMS,
               env=LUAJIT.environment(**variables))


def lua_frames(output):
    """Each as its name with no trace's number, and the comment on its line."""
    lines = (PROGRAMS / "crash.lua").read_text().splitlines()
    found = re.findall(rf"(?m)^#\d+ .*?(TRACE|function)\w*@crash.lua:\d+ \(\) "
                       rf"at {re.escape(str(PROGRAMS))}/crash.lua:(\d+)$", output)
    return [(name, lines[int(line) - 1].partition("-- ")[2]) for name, line in found]


@pytest.mark.parametrize("debugger", [STOCK_GDB, OUR_GDB], ids=["stock", "ours"])
@pytest.mark.parametrize("way, frames", [
    ("load", [("TRACE", "load")]),
    ("call", [("function", "strlen"), ("TRACE", "call")]),
    ("side", [("function", "strlen"), ("TRACE", "side")])])
def test_a_crash_shows_lua_source_and_unwinds_to_main(debugger, way, frames):
    output = debug(debugger, ["run", "bt", f"frame {0 if way == 'load' else 1}"], "crash.lua", way)
    assert "SIGSEGV" in output and re.search(r"(?m)^#\d+ .* in main \(\)$", output), output
    assert lua_frames(output)[:-1] == frames, output
    assert output.endswith(f"-- {frames[0][1]}\n")


def test_a_breakpoint_stops_in_a_side_trace_before_and_after_a_flush():
    output = debug(OUR_GDB, [f"break crash.lua:{marked_line('crash.lua', 'strlen')}", "run",
                             "ignore 1 10000", "continue", "info breakpoints"], "crash.lua", "side")
    hits = int(re.search(r"already hit (\d+) times", output)[1])
    # The interpreter makes the first calls of each loop.
    assert 801 + 301 + 401 - 200 < hits <= 801 + 301 + 401, output


def test_a_breakpoint_on_a_traces_first_line_stops_at_its_first_instruction():
    output = debug(STOCK_GDB, ["break exits.lua:8", "run", "info symbol $pc"], "exits.lua")
    assert "\nTRACE_1@exits.lua:7 in section" in output, output


def test_every_single_step_reaches_main_with_the_callers_registers(tmp_path):
    output = debug(STOCK_GDB, [f"source {HERE / 'steps.py'}"], "steps.lua", "spills", 6,
                   TRACES=str(tmp_path / "traces"))
    found = json.loads(output.splitlines()[-1])
    assert found["whole"] == found["named"] == found["steps"] > 1000
    # No spills, a few, and more than a short instruction can make room for.
    assert found["traces"] >= 6 and len(found["sizes"]) >= 4 and found["sizes"][0] == 96
    assert found["sizes"][-1] > 96 + 128


def test_every_single_step_through_exits_and_helpers_reaches_the_caller(tmp_path):
    """Whatever the program is called."""
    host = shutil.copy(shutil.which("luajit"), tmp_path / "server")
    output = debug(OUR_GDB, [f"source {HERE / 'exits.py'}"], "exits.lua", program=host)
    found = json.loads(output.splitlines()[-1])
    assert found["steps"] > 1000 and found["in_stubs"] >= 2 and found["wrong"] == []
    assert found["ended"] == 0


def test_a_stock_gdb_unwinds_from_an_exit_stub_and_shows_no_wrong_caller_after_it():
    assert callers_of_an_exit(LUAJIT, STOCK_GDB) == ["lua_pcall", "None"]
    output = debug(STOCK_GDB, [f"source {HERE / 'exits.py'}"], "-e", "collectgarbage('stop')",
                   "exits.lua")
    found = json.loads(output.splitlines()[-1])
    assert found["ended"] > 100 and found["wrong"] == []


def test_with_the_modules_script_it_unwinds_from_the_exit_handler_too(tmp_path):
    run("cmake", "--install", BUILD / "adapters/lua", "--prefix", tmp_path)
    (tmp_path / "share/jitlamp").symlink_to(ROOT / "debugger")
    scripts = tmp_path / "share/gdb/auto-load"
    # The script is installed for a module under /usr, and this one is in the build.
    script, = scripts.rglob("jitlamp.so-gdb.py")
    found_at = scripts / (BUILD / "lib/lua/5.1").resolve().relative_to("/")
    found_at.mkdir(parents=True)
    script.rename(found_at / script.name)
    gdb = [*STOCK_GDB, "-iex", f"add-auto-load-scripts-directory {scripts}",
           "-iex", f"add-auto-load-safe-path {scripts}"]
    assert callers_of_an_exit(LUAJIT, gdb) == ["lua_pcall", "lua_pcall"]


def test_lldb_unwinds_from_traces_and_their_exit_stubs():
    output = run("lldb-19", "-x", "-b", "-o", f"command script import {HERE / 'exits_lldb.py'}",
                 "--", "luajit", "-ljitlamp", "exits.lua", cwd=PROGRAMS, env=LUAJIT.environment())
    found = json.loads(output.splitlines()[-1])
    assert found["in_stubs"] >= 2 and found["wrong"] == []


@pytest.mark.parametrize("workload, count", [("json", 300), ("parse", 2)])
def test_a_real_programs_traces_have_only_lines_that_ran(workload, count):
    ran, described = (set(LUAJIT.run("-ljitlamp", PROGRAMS / "lines.lua", workload, count,
                                     which).split()) for which in ("run", "described"))
    assert {place for place in described - ran if not place.endswith(":0")} == set()
    assert len(described) > len(ran) / 6


def test_errors_are_caught_as_without_the_module():
    plain = LUAJIT.run(PROGRAMS / "errors.lua")
    assert plain == "252500\nfalse\tunexpected end of buffer\nstack overflow\n"
    assert LUAJIT.run("-ljitlamp", PROGRAMS / "errors.lua") == plain


def test_states_in_threads_share_the_hosts_registry_and_leave_nothing():
    assert run(BUILD / "tests/adapters/lua/host_5.1", 4, PROGRAMS / "churn.lua",
               env=LUAJIT.environment()) == ""


FIRST_TRACE = """
    local util, registry = require "jit.util", require "registry"
    local function spin() for _ = 1, 500 do end end
    local function name() return (registry.lookup(select(2, util.tracemc(1))) or {}).name end
"""


@pytest.mark.parametrize("flags", [["-ljitlamp", "-jv"], ["-jv", "-ljitlamp"]], ids=" ".join)
def test_the_programs_own_handler_works_beside_ours(flags, tmp_path):
    output = LUAJIT.script(FIRST_TRACE + """
        spin() print(name())
        require("jit.v").off()
        local _, address = util.tracemc(1)
        jit.flush() print(registry.lookup(address))
        spin() print(name(), pcall(jit.attach, 1))""", tmp_path, *flags)
    assert output.count("script.lua:3 loop]") == 1
    assert re.search(r"TRACE_1@script.lua:3\nfalse\nTRACE_1@script.lua:3\tfalse\t.*function exp",
                     output), output


def test_a_flush_that_luajit_does_not_report_leaves_no_wrong_name(tmp_path):
    assert LUAJIT.script(FIRST_TRACE + """
        local flushed = false
        local function flush_once(event)
            if event == "stop" and not flushed then flushed = true jit.flush() end
        end
        for round = 1, 30 do
            flushed = false
            jit.attach(flush_once, "trace")
            loadstring("for _ = 1, 58 do end", "=old")()
            jit.attach(flush_once)
            loadstring("for _ = 1, 500 do end", "=new")()
            io.write(name(), " ")
            jit.flush()
        end""", tmp_path, "-ljitlamp").split() == 30 * ["TRACE_1@new:1"]


def test_loading_late_in_a_coroutine_or_twice_names_every_trace(tmp_path):
    assert LUAJIT.script(FIRST_TRACE + """
        spin() print(name())
        coroutine.wrap(require)("jitlamp")
        package.loaded.jitlamp = nil require "jitlamp"
        collectgarbage()
        spin() print(name())""", tmp_path) == "nil\nTRACE_1@script.lua:3\n"


def test_code_without_lines_or_a_file_still_has_a_name(tmp_path):
    assert LUAJIT.script(FIRST_TRACE + """
        local source = "for _ = 1, 500 do end"
        for _, loop in ipairs {loadstring(string.dump(spin, true)), loadstring(source),
                loadstring(source, "@"), loadstring(source, "@" .. ("a/"):rep(50000) .. "b"),
                loadstring(("\\n"):rep(70000) .. "local _" .. ("\\n"):rep(9) .. source, "=far")} do
            jit.flush() loop() print(name())
        end""", tmp_path, "-ljitlamp").split() == [
            "TRACE_1", "TRACE_1@(string):1", "TRACE_1@(string):1", "TRACE_1@b:1",
            "TRACE_1@far:70010"]


HOT = """local function spill(count) require("workloads").spills(count) end
local total = 0
for index = 1, 6e7 do
    total = total + index % 7 / 3
end
for _ = 1, 100 do spill(3000) end
"""


def profile(directory, mode, monkeypatch, source=HOT):
    (directory / "hot.lua").write_text(source)
    for name, value in LUAJIT.environment(JITLAMP_PERF=mode).items():
        monkeypatch.setenv(name, value)
    record(directory, ["luajit", "-ljitlamp", "hot.lua"])


def test_perf_shows_lua_source_and_unwinds_to_main(tmp_path, monkeypatch):
    profile(tmp_path, "dump", monkeypatch)
    inject(tmp_path)
    in_traces = [stack for stack in stacks(tmp_path) if stack[0].symbol.startswith("TRACE_")]
    assert len(in_traces) > 30 and all(map(reaches_main, in_traces))
    assert any("@spills:" in stack[0].symbol for stack in in_traces)
    report = perf(tmp_path, "report", "--stdio", "--no-children", "--no-inline", "-g", "none",
                  "--sort", "sym,srcline", "-w", "9,40,40", "--symbols", "TRACE_1@hot.lua:3")
    assert "hot.lua:4" in report, report


def test_perf_reaches_main_from_luajits_assembly_or_stops_at_an_exit(tmp_path, monkeypatch):
    profile(tmp_path, "dump", monkeypatch, (PROGRAMS / "leaving.lua").read_text())
    inject(tmp_path)
    found = stacks(tmp_path)
    exits = {"lj_exit_stubs", "lj_vm_exit_handler"}
    leaving = [stack for stack in found if any(frame.symbol in exits for frame in stack)]
    assert len(leaving) > 20 and all(stack[-1].symbol in exits for stack in leaving)
    around_traces = [stack for stack in found if stack not in leaving and stack[0].symbol in (
        "lj_vm_helpers", "lj_vm_enter_trace", "lj_vm_exit_interp")]
    assert around_traces and all(map(reaches_main, around_traces))


def test_perfs_map_gives_names_with_no_further_step(tmp_path, monkeypatch):
    profile(tmp_path, "map", monkeypatch)
    frames = [stack[0] for stack in stacks(tmp_path) if is_generated(stack[0])]
    for path in {frame.file for frame in frames if frame.file.startswith("/tmp/perf-")}:
        Path(path).unlink()
    assert "TRACE_1@hot.lua:3" in {frame.symbol for frame in frames}


def test_perfs_files_are_written_only_as_asked(tmp_path):
    (tmp_path / "dumps").mkdir()

    def load(status, **variables):
        return LUAJIT.run("-ljitlamp", "-e", "for _ = 1, 500 do end", cwd=tmp_path, status=status,
                          env=variables)

    assert load(0) == "" and not list(tmp_path.rglob("*.dump"))
    assert "JITLAMP_PERF is 'yes'" in load(1, JITLAMP_PERF="yes")
    assert "missing" in load(1, JITLAMP_PERF="dump", JITLAMP_PERF_DIRECTORY="missing")
    load(0, JITLAMP_PERF="dump", JITLAMP_PERF_DIRECTORY="dumps")
    assert [path.parent.name for path in tmp_path.rglob("*.dump")] == ["dumps"]
