"""What stock gdb and lldb show, with no script of ours and no flush."""
import re

import pytest

from debugger.drive import MARK, STOCK_GDB, STOCK_LLDB, host_line, objects_in, slot, waiting_host

# Enough that gdb's objects are merged three times over. lldb's never are, so more would be slow.
MANY = "add:0:700"


@pytest.fixture(params=[STOCK_GDB, STOCK_LLDB], ids=str)
def debugger(request):
    return request.param


def names_in(text):
    return set(re.findall(r"\bf\d+\b", text))


def test_the_newest_function_has_its_name_and_its_breakpoint(debugger):
    output = debugger.run("break f699", "run", MARK, "bt", MARK, "continue", MARK, "bt",
                          does=f"{MANY} call:0,699,end add:700 call:1,350,700,crash")
    assert output.parts[1].frames == ["f699:6992", "f0:3"]
    assert output.parts[3].frames == ["f700:7003", "f350:3503", "f1:13"]


@pytest.mark.parametrize("does, fewest, most", [
    ("add:0:3000", 1, 32), (f"each {MANY}", 700, 702), (f"spin {MANY}", 700, 702)])
def test_gdb_holds_few_objects_where_merging_is_safe(does, fewest, most):
    output = STOCK_GDB.run("run", "maint info jit", does=f"{does} call:crash")
    assert fewest <= objects_in(output) <= most


@pytest.mark.parametrize("command, top", [("next", "f699:6994"), ("finish", "f5:54")])
@pytest.mark.parametrize("debugger, call", [
    (STOCK_GDB, "call:5,699,inside,end"), (STOCK_LLDB, "call:5,699,inside,end"),
    # lldb drops a command at any stop on another stack, whatever the JIT.
    (STOCK_GDB, "coroutine:5,699,yield,end")], ids=str)
def test_compiling_leaves_a_command_in_progress_alone(debugger, command, top, call):
    output = debugger.run("break checkpoint", "run", "break gen.src:6993", "continue", command,
                          MARK, "bt 1", does=f"{MANY} checkpoint {call}", inside="add:700:1400")
    assert output.parts[1].frames == [top]


@pytest.mark.parametrize("command, top", [("next", "f699:6994"), ("finish", "f5:54")])
def test_so_does_freeing_the_functions_neighbours(debugger, command, top):
    output = debugger.run("break checkpoint", "run", "break gen.src:6993", "continue", command,
                          MARK, "bt 1", MARK, "continue", MARK, f"where {slot(697)}",
                          f"where {slot(698)}", inside="free:690:699 put:698:9000",
                          does=f"{MANY} add:700:1100 checkpoint call:5,699,inside,end add:2000 "
                               "checkpoint")
    assert output.parts[1].frames == [top]
    assert names_in(output.parts[3]) == {"f9000"}


@pytest.mark.parametrize("setting", ["set breakpoint always-inserted on", "set non-stop on"])
def test_finish_in_gdbs_other_modes(setting):
    output = STOCK_GDB.run(setting, "break f699", "run", "finish", MARK, "bt 1", "maint info jit",
                           does=f"{MANY} call:5,699,inside,end", inside="add:700:3000")
    assert output.parts[1].frames == ["f5:54"] and objects_in(output) < 48


def test_finish_after_a_stop_in_the_hook_itself():
    output = STOCK_GDB.run("break __jit_debug_register_code",
                           'condition 1 $_any_caller_is("link_inside", 30)', "run", "delete",
                           "frame function f299", "finish", MARK, "bt 1",
                           does="add:0:300 call:5,299,inside,end", inside="add:300:1000")
    assert output.parts[1].frames == ["f5:54"]


def test_a_function_call_that_compiles():
    output = STOCK_GDB.run("break checkpoint", "run", 'set $chain = parse_chain("inside,end")',
                           MARK, "print ((long (*)(void *))f699)($chain)", "maint info jit",
                           does=f"{MANY} checkpoint", inside="add:700:2000")
    assert "= 1\n" in output.parts[1] and objects_in(output) < 48


def test_a_display_outlives_the_merges():
    output = STOCK_GDB.run("break checkpoint", "run", "break *outer", "continue",
                           "display list->key", "continue", MARK, "continue", "maint info jit",
                           host="host_described", does="add checkpoint call more checkpoint call")
    assert "1: list->key = 1" in output.parts[1] and "Unable to display" not in output
    assert objects_in(output) < 32


def test_another_thread_misses_no_breakpoint(debugger):
    count = ("ignore 1 1000000", "breakpoint modify --ignore-count 1000000 1")
    output = debugger.run("break f5", count, "run", ("info breakpoints", "breakpoint list"),
                          does="add:0:200 repeat:5,end add:200:500 join call:crash")
    calls = re.search(r"repeated (\d+)", output).group(1)
    assert re.search(rf"already hit {calls} time|hit count = {calls}\b", output), output


def test_a_freed_function_loses_its_name(debugger):
    look = [MARK, *(f"where {slot(number)}" for number in (100, 200, 201)), MARK, "continue"]
    output = debugger.run("break checkpoint", "run", *look * 2,
                          does=f"{MANY} free:100 free:200 checkpoint put:200:7777 checkpoint")
    assert [names_in(part) for part in output.parts[1::2]] == [{"f201"}, {"f7777", "f201"}]


def test_so_it_does_under_next_in_the_host(debugger):
    output = debugger.run(f"break host.c:{host_line('FREE')}", "run", "next", MARK,
                          f"where {slot(100)}", f"where {slot(101)}", does=f"{MANY} free:100")
    assert names_in(output.parts[1]) == {"f101"}


def test_a_breakpoint_outlives_the_freeing_of_its_neighbours():
    output = STOCK_GDB.run("break checkpoint", "run", "break f500", "break gen.src:4003",
                           "continue", MARK, "continue", "bt", MARK, "continue",
                           does=f"{MANY} checkpoint free:0:390 call:400,500,end")
    assert output.parts[1].frames == ["f500:5002", "f400:4003"] and "returned 2" in output.parts[2]


@pytest.mark.parametrize("count", [10, 700])
@pytest.mark.parametrize("start", [["break f5", "run"],
                                   ["tbreak checkpoint", "run", "break f5", "continue"]], ids=len)
def test_a_breakpoint_leaves_freed_code_and_finds_the_function_compiled_again(debugger, count,
                                                                              start):
    start = [("tbreak checkpoint", "breakpoint set --one-shot true --name checkpoint")
             if command == "tbreak checkpoint" else command for command in start]
    output = debugger.run(*start, "continue", MARK, "bt", ("info breakpoints", "script pass"), MARK,
                          "continue", does=f"add:0:{count} checkpoint call:5,end free:5 fill:5 "
                                           "call:5 add:801 put:800:5 call:800,end call:5")
    assert output.parts[1].frames == ["f5:52"] and "MULTIPLE" not in output
    assert re.findall(r"returned \d+", output) == ["returned 1", "returned 7"] * 2


def test_a_reused_address_shows_its_new_function(debugger):
    output = debugger.run("run", MARK, "bt",
                          does=f"{MANY} free:100 add:700 put:100:7777 call:100,crash")
    assert output.parts[1].frames == ["f7777:77773"]


def test_a_breakpoint_outlives_the_rewriting_of_its_object(debugger):
    output = debugger.run("break checkpoint", "run", "break f201", "continue", MARK, "bt",
                          does=f"{MANY} checkpoint free:200 put:200:7777 add:700:1100 "
                               "call:200,201,end")
    assert output.parts[1].frames == ["f201:2012", "f7777:77773"]


def test_interleaved_code(debugger):
    output = debugger.run("run", MARK, "bt", does="add_alternate:0:800 add_alternate:1:800 "
                                                  "call:400,401,798,799,2,crash")
    assert output.parts[1].frames == ["f2:23", "f799:7993", "f798:7983", "f401:4013", "f400:4003"]


@pytest.mark.parametrize("cold, name", [(900, "f500"), (10, "f500.cold")])
def test_a_function_in_two_ranges(debugger, cold, name):
    output = debugger.run("break f500", "break gen.src:5004", "run", MARK, "bt", MARK, "continue",
                          MARK, "bt", MARK, "continue",
                          does=f"add:20:30 split:500:{cold} add:600 call:20,500,600,end")
    assert output.parts[1].frames == ["f500:5002", "f20:203"]
    assert output.parts[3].frames == [f"{name}:5004", "f20:203"]
    assert "returned 3" in output.parts[4]


CHURNED = "add:0:3000 free:100:200 put:150:7777 move:300:5000"
LOOK = [f"where {slot(number)}" for number in (100, 150, 199, 200, 300, 5000)]


def test_attach_names_all_that_lives_and_nothing_else(debugger):
    with waiting_host(f"{CHURNED} call:150,5000,inside,end", inside="wait") as process:
        output = debugger.run(f"attach {process.pid}", MARK, "bt", MARK, *LOOK)
    assert output.parts[1].frames == ["f300:3003", "f7777:77773"]
    assert names_in(output.parts[2]) == {"f7777", "f200", "f300"}


def test_a_core_names_all_that_lives(debugger, tmp_path):
    STOCK_GDB.run("run", f"gcore {tmp_path}/core", does=f"{CHURNED} call:150,5000,2999,crash")
    output = debugger.run(MARK, "bt", MARK, *LOOK, core=tmp_path / "core")
    assert output.parts[1].frames == ["f2999:29993", "f300:3003", "f7777:77773"]
    assert names_in(output.parts[2]) == {"f7777", "f200", "f300"}


@pytest.mark.parametrize("threads", ["", "spin"])
def test_attach_then_continue(debugger, threads):
    with waiting_host(f"{threads} add:0:3000 wait add:3000:3300 free:2000 put:2000:9000 free:7 "
                      "call:1,1999,2000,3299,crash") as process:
        output = debugger.run(f"attach {process.pid}", process.go, "continue", MARK, "bt",
                              f"where {slot(7)}")
    assert output.parts[1].frames == ["f3299:32993", "f9000:90003", "f1999:19993", "f1:13"]
    assert "f7" not in names_in(output.parts[1])


def test_finish_just_after_attaching():
    with waiting_host("add:0:3000 call:5,2999,inside,end", inside="wait add:3000:4100") as process:
        output = STOCK_GDB.run(f"attach {process.pid}", process.go, "frame function f2999",
                               "finish", MARK, "bt 1")
    assert output.parts[1].frames == ["f5:54"]


@pytest.mark.parametrize("lock", ["", "mlockall"])
def test_a_second_debugger_that_attaches_before_the_host_has_missed_the_first(debugger, lock):
    with waiting_host(f"{lock} wait {MANY} checkpoint wait free:699 add:700:1000 put:699:9000 "
                      "call:698,699,crash") as process:
        debugger.run("break checkpoint", f"attach {process.pid}", process.go, "continue", "detach")
        output = debugger.run(f"attach {process.pid}", process.go, "continue", MARK, "bt")
    assert output.parts[1].frames == ["f9000:90003", "f698:6983"]


def test_threads(debugger):
    output = debugger.run("run", MARK, "thread apply all bt",
                          does=f"{MANY} thread:1,301,park thread:2,699,park add:700 call:700,crash")
    assert sorted(output.parts[1].frames) == [
        "f1:13", "f2:23", "f301:3013", "f699:6993", "f700:7003"]


def test_the_child_of_a_fork():
    output = STOCK_GDB.run("set follow-fork-mode child", "break f1399", "run", MARK, "bt",
                           does=f"{MANY} fork free:5 add:700:1400 call:699,1399,end")
    assert output.parts[1].frames == ["f1399:13992", "f699:6993"]
