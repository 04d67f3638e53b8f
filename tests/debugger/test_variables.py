"""Inlined calls, scopes, variables and types, in real debuggers with and without the extensions."""
import re

import pytest

from debugger.described import GONE, VARIABLES, check_each_frame, each_frame, frames, values
from debugger.drive import MARK, OUR_GDB, OUR_LLDB, STOCK_GDB, STOCK_LLDB, waiting_host

HOST = "host_described"
STOCK = [STOCK_GDB, STOCK_LLDB]
OURS = [OUR_GDB, OUR_LLDB]
every_debugger = pytest.mark.parametrize("debugger", STOCK + OURS, ids=str)


@every_debugger
@pytest.mark.parametrize("does, outer", [
    ("add", "outer"), ("above", "outer.cold"), ("below", "outer.cold"), ("add move", "outer"),
    ("add crowd thin", "outer"), ("defer add flush", "outer"),
    ("defer add crowd move thin flush", "outer")])
def test_each_inlined_frame_has_its_own_variables(debugger, does, outer):
    output = debugger.run("break stopped", "run", *each_frame(1), host=HOST, does=f"{does} call")
    check_each_frame(output.parts[1:], outer)


@every_debugger
@pytest.mark.parametrize("does", ["add crowd thin", "defer add crowd thin flush"])
def test_attaching_finds_them_in_a_merged_object(debugger, does):
    with waiting_host(f"{does} wait call", host=HOST) as host:
        output = debugger.run(f"attach {host.pid}", "break stopped", host.go, "continue",
                              *each_frame(1), host=HOST)
    check_each_frame(output.parts[1:])


@every_debugger
def test_every_kind_of_type_prints(debugger):
    output = debugger.run("break gen.src:11", "run", MARK, *VARIABLES, MARK, "print kept", MARK,
                          "print *list->next", MARK, ("ptype kept", "type lookup node"),
                          host=HOST, does="add call")
    shown = values(output.parts[1])
    assert (shown["n"], shown["ratio"], shown["unused"]) == ("14", "2.25", GONE)
    assert not {"x", "result", "lost"} & set(shown)
    kept, last = (re.sub(r"\[\d\] = |[\s,{}()]", "", part) for part in output.parts[2:4])
    assert re.search(r'key=1colour=GREENtag="top"is_last=falsenext=0x\w+'
                     r"value=real=1.5bits=1069547520owner=(0x0|NULL)grid=123-4", kept), kept
    assert 'key=-2colour=BLUEtag="end"is_last=true' in last
    assert re.search(r"(?s)node \*next;.*union.*handle owner;.*grid\[2\]\[2\];", output.parts[4])


@every_debugger
@pytest.mark.parametrize("does", ["add", "add move", "defer add"])
def test_breakpoints_on_inlined_functions_stop_in_them(debugger, does):
    output = debugger.run("break triple", "run", MARK, "bt", MARK, *VARIABLES, MARK,
                          "break notify", "continue", MARK, "bt", MARK, "delete",
                          "break gen.src:13", "continue", MARK, *VARIABLES, MARK, "continue",
                          host=HOST, does=f"{does} call")
    assert frames(output.parts[1]) == ["triple:3", "outer:12"]
    assert values(output.parts[2]) == {"x": "14", "tripled": GONE}
    assert frames(output.parts[4]) == ["notify:21", "triple:4", "outer:12"]
    assert values(output.parts[6])["result"] == "42"
    assert "done" in output


@pytest.mark.parametrize("debugger", OURS, ids=str)
def test_an_erased_function_takes_its_inlined_calls_along(debugger):
    output = debugger.run("break checkpoint", "run", MARK, "break notify", MARK,
                          ("info breakpoints", "breakpoint list"),
                          host=HOST, does="crowd thin checkpoint")
    assert len(re.findall(r"(?m)^ *\d+\.\d+\b.* notify", output.parts[2])) == 66


@every_debugger
def test_a_watching_debugger_needs_no_flush(debugger):
    output = debugger.run("break stopped", "run", *each_frame(1), host=HOST, does="defer add call")
    check_each_frame(output.parts[1:])


def check_no_locations(parts):
    assert frames(parts[0])[:3] == ["notify:22", "triple:4", "outer:12"]
    assert values(parts[1]) == {"code": GONE}
    assert set(values(parts[3]).values()) == {GONE}


@pytest.mark.parametrize("debugger", OURS, ids=str)
def test_under_an_extension_a_flush_completes_a_live_frame(debugger):
    with waiting_host("crowd defer add wait call inside", host=HOST) as host:
        output = debugger.run(f"attach {host.pid}", "break stopped", host.go, "continue",
                              *each_frame(1), "continue", *each_frame(2), "continue", host=HOST)
    check_no_locations(output.parts[1:])
    check_each_frame(output.parts[7:])
    assert re.search(r"exited (normally|with status = 0)", str(output))


@pytest.mark.parametrize("debugger", STOCK, ids=str)
def test_what_a_stock_debugger_loaded_early_waits_for_a_safe_flush(debugger):
    with waiting_host("defer add wait inside safe_flush call", host=HOST) as host:
        output = debugger.run(f"attach {host.pid}", "break stopped", host.go, "continue",
                              *each_frame(2), "continue", *each_frame(1), host=HOST)
    check_no_locations(output.parts[1:])
    check_each_frame(output.parts[7:])


@every_debugger
def test_stepping_enters_leaves_and_passes_an_inlined_call(debugger):
    commands = [part for command in ("step", "step", "finish", "delete", "break gen.src:11",
                                     "continue", "next", "next") for part in (command, MARK, "bt")]
    output = debugger.run("break gen.src:11", "run", *commands, host=HOST, does="add call call")
    tops = [frames(part)[0] for part in output.parts[1:]]
    assert "triple:3" in tops[:2] and tops[2] == "outer:13"
    assert tops[5] == "outer:11" and "outer:13" in tops[6:]
