"""A host that moves a function copies the debugger's breakpoints with it."""
import pytest

from debugger.drive import MARK, OUR_GDB, OUR_LLDB, STOCK_GDB, STOCK_LLDB, slot, waiting_host

EVERY_DEBUGGER = pytest.mark.parametrize("debugger", [STOCK_GDB, STOCK_LLDB, OUR_GDB, OUR_LLDB],
                                         ids=str)


def stops_of(output):
    return [part.frames for part in output.parts[1::2]]


def backtraces(count):
    return [MARK, "bt 1", MARK, "continue"] * count


@EVERY_DEBUGGER
def test_breakpoints_move_with_their_functions(debugger):
    """To new memory, into a gap in a merged object, and over the function's own old bytes. In
    f5000 the copy of the first breakpoint lands on the second."""
    with waiting_host("add:0:700 wait move:50:4000 call:4000,51,end free:60 move:4000:60 "
                      "call:60,end askew:5000:-3 slide:5000:-3 call:5000,end "
                      "askew:5002:3 slide:5002:3 call:5002,end call:60,5000,5002,end") as process:
        output = debugger.run(f"attach {process.pid}", process.go, "break f50", "break f51",
                              "break f5000", "break gen.src:50003", "break f5002", "continue",
                              *backtraces(5), MARK, "bt 1", MARK, "delete", "continue")
        assert stops_of(output) == [["f50:502"], ["f51:512"], ["f50:502"], ["f5000:50002"],
                                    ["f5000:50003"], ["f5002:50022"]], output
        assert process.stdout.read().split("\n") == [
            "returned 2", "returned 1", "returned 1", "returned 1", "returned 3", "done", ""]


def test_an_operand_that_looks_like_a_breakpoint_is_left_alone():
    """`inc rax` becomes `add al, 0xcc; nop`. The copy lands on that operand's old address."""
    patch = f"set {{char[3]}}{slot(5)} = {{0x04, 0xcc, 0x90}}"
    output = STOCK_GDB.run("break checkpoint", "run", patch, "break f5", "continue", MARK, "bt",
                           "continue", does="askew:5:-13 checkpoint slide:5:-13 call:5,end")
    assert output.parts[1].frames == ["f5:52"] and "returned 204" in output


@pytest.mark.parametrize("threads", ["", "spin"])
def test_a_move_during_a_command_of_a_stock_gdb(threads):
    output = STOCK_GDB.run("break f5", "run", "break *f7", "finish", MARK, "bt 1", MARK,
                           "continue", MARK, "bt 1", MARK, "delete", "continue",
                           inside="move:7:100",
                           does=f"{threads} add:0:10 call:3,5,inside,end call:100,end")
    assert stops_of(output) == [["f3:34"], ["f7:71"]], output
    assert "returned 1" in output.parts[4]


@pytest.mark.parametrize("debugger", [OUR_GDB, OUR_LLDB], ids=str)
def test_a_breakpoint_by_address_stays_out_of_the_copy(debugger):
    by_address = f"break *{slot(50, 4)}", f"breakpoint set --address {slot(50, 4)}"
    output = debugger.run("break checkpoint", "run", "delete", by_address, "continue",
                          does="add:0:100 checkpoint move:50:4000 call:4000,end")
    assert "returned 1" in output
