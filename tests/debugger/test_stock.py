"""What stock gdb and lldb show, with no script of ours."""
import re

import pytest

from debugger.drive import MARK, STOCK_GDB, STOCK_LLDB, slot, waiting_host

MANY = "add:0:3000"


@pytest.fixture(params=[STOCK_GDB, STOCK_LLDB], ids=str)
def debugger(request):
    return request.param


def names_in(text):
    return set(re.findall(r"\bf\d+\b", text))


def test_the_first_functions_are_announced_at_once(debugger):
    output = debugger.run("break f255", "run", MARK, "bt", does="add:0:256 call:0,255,end")
    assert output.parts[1].frames == ["f255:2552", "f0:3"]


def test_the_newest_functions_have_no_name_until_a_flush(debugger):
    output = debugger.run("break checkpoint", "run", MARK, f"where {slot(2000)}",
                          f"where {slot(2999)}", MARK, "continue", MARK, "bt",
                          does=f"{MANY} checkpoint flush call:0,1500,2999,crash")
    assert names_in(output.parts[1]) == {"f2000"}
    assert output.parts[3].frames == ["f2999:29993", "f1500:15003", "f0:3"]


@pytest.mark.parametrize("mode, stops", [("", False), ("each", True)])
def test_batching_misses_a_breakpoint_that_announcing_each_does_not(debugger, mode, stops):
    output = debugger.run("break f299", "run", does=f"{mode} add:0:300 call:299,end")
    assert ("returned" not in output) == stops


@pytest.mark.parametrize("command, top", [("next", "f2999:29994"), ("finish", "f5:54")])
def test_new_batches_leave_a_command_in_progress_alone(debugger, command, top):
    output = debugger.run("break checkpoint", "run", "break gen.src:29993", "continue", command,
                          MARK, "bt 1", does=f"{MANY} flush checkpoint call:5,2999,inside,end",
                          inside="free:2900:2990 add:3000:20000 flush")
    assert output.parts[1].frames == [top]


def test_a_freed_function_keeps_its_name_until_reuse_or_a_safe_flush(debugger):
    look = [MARK, *(f"where {slot(number)}" for number in (1000, 2000, 2001)), MARK, "continue"]
    output = debugger.run("break checkpoint", "run", *look * 3,
                          does=f"{MANY} flush free:1000 free:2000 flush checkpoint "
                               "put:2000:7777 checkpoint safe_flush checkpoint")
    assert [names_in(part) for part in output.parts[1::2]] == [
        {"f1000", "f2000", "f2001"}, {"f1000", "f7777", "f2001"}, {"f7777", "f2001"}]


@pytest.mark.parametrize("number, then", [(5, ""), (1000, ""), (1000, "safe_flush")])
def test_a_reused_address_shows_its_new_function_with_no_flush(debugger, number, then):
    output = debugger.run("run", MARK, "bt", does=f"{MANY} flush free:{number} {then} add:3000 "
                                                  f"put:{number}:7777 call:{number},crash")
    assert output.parts[1].frames == ["f7777:77773"]


def test_a_breakpoint_outlives_the_rebuilding_of_its_batch(debugger):
    output = debugger.run("break checkpoint", "run", "break f2001", "continue", MARK, "bt",
                          does=f"{MANY} flush checkpoint free:2000 put:2000:7777 "
                               "call:2000,2001,end")
    assert output.parts[1].frames == ["f2001:20012", "f7777:77773"]


def test_interleaved_code(debugger):
    output = debugger.run("run", MARK, "bt", does="add_alternate:0:4000 flush add_alternate:1:4000 "
                                                  "flush call:2000,2001,3998,3999,2,crash")
    assert output.parts[1].frames == ["f2:23", "f3999:39993", "f3998:39983", "f2001:20013",
                                      "f2000:20003"]


@pytest.mark.parametrize("cold, name", [(900, "f500"), (10, "f500.cold")])
def test_a_function_in_two_ranges(debugger, cold, name):
    output = debugger.run("break f500", "break gen.src:5004", "run", MARK, "bt", MARK, "continue",
                          MARK, "bt", MARK, "continue",
                          does=f"add:20:30 split:500:{cold} add:600 call:20,500,600,end")
    assert output.parts[1].frames == ["f500:5002", "f20:203"]
    assert output.parts[3].frames == [f"{name}:5004", "f20:203"]
    assert "returned 3" in output.parts[4]


CHURNED = f"{MANY} free:100:200 put:150:7777 move:300:5000"
LOOK = [f"where {slot(number)}" for number in (100, 150, 199, 200, 300, 5000)]


def test_attach_names_all_that_lives_and_nothing_else(debugger):
    with waiting_host(f"{CHURNED} call:150,5000,inside,end", inside="wait") as process:
        output = debugger.run(f"attach {process.pid}", MARK, "bt", MARK, *LOOK)
    assert output.parts[1].frames == ["f300:3003", "f7777:77773"]
    assert names_in(output.parts[2]) == {"f7777", "f200", "f300"}


def test_a_core_names_all_that_lives_though_the_debugger_that_made_it_did_not(debugger, tmp_path):
    STOCK_GDB.run("run", f"gcore {tmp_path}/core", does=f"{CHURNED} call:150,5000,2999,crash")
    output = debugger.run(MARK, "bt", MARK, *LOOK, core=tmp_path / "core")
    assert output.parts[1].frames == ["f2999:29993", "f300:3003", "f7777:77773"]
    assert names_in(output.parts[2]) == {"f7777", "f200", "f300"}


def test_attach_then_continue(debugger):
    with waiting_host(f"{MANY} wait add:3000:6000 free:2999 put:2999:9000 flush "
                      "call:1,2998,2999,5999,crash") as process:
        output = debugger.run(f"attach {process.pid}", process.go, "continue", MARK, "bt")
    assert output.parts[1].frames == ["f5999:59993", "f9000:90003", "f2998:29983", "f1:13"]


def test_a_second_debugger_that_attaches_before_the_host_has_missed_the_first(debugger):
    # It loads the newest functions, which the host had not announced to the first.
    with waiting_host(f"wait {MANY} checkpoint wait free:2999 add:3000:6000 put:2999:9000 flush "
                      "call:2998,2999,crash") as process:
        debugger.run("break checkpoint", f"attach {process.pid}", process.go, "continue", "detach")
        output = debugger.run(f"attach {process.pid}", process.go, "continue", MARK, "bt")
    assert output.parts[1].frames == ["f9000:90003", "f2998:29983"]


def test_threads(debugger):
    output = debugger.run("run", MARK, "thread apply all bt",
                          does=f"{MANY} thread:1,1001,park thread:2,2999,park flush call:3,crash")
    assert sorted(output.parts[1].frames) == [
        "f1001:10013", "f1:13", "f2999:29993", "f2:23", "f3:33"]
