"""Hosts that are stripped, static, shared, or have LLVM's JIT as well."""
import pytest

from debugger.drive import MARK, OUR_GDB, OUR_LLDB, STOCK_GDB, STOCK_LLDB, waiting_host

DEBUGGERS = [STOCK_GDB, STOCK_LLDB, OUR_GDB, OUR_LLDB]
WITH_LLVM = ["host_llvm", "host_shared_llvm", "host_llvm_first"]
THROUGH_LLVM = "add:0:500 llvm:600 add:700:1000 call:1,600,999"
BOTH = ["f999:9993", "from_llvm", "f1:13"]


@pytest.mark.parametrize("debugger", DEBUGGERS, ids=str)
@pytest.mark.parametrize("host", ["host_shared", "host_stripped", "host_all_static"])
def test_every_way_of_linking(debugger, host):
    output = debugger.run("break f999", "run", MARK, "bt", host=host,
                          does="add:0:1000 call:1,999,end")
    assert output.parts[1].frames == ["f999:9992", "f1:13"]


@pytest.mark.parametrize("debugger", [STOCK_GDB, OUR_GDB], ids=str)
@pytest.mark.parametrize("host", WITH_LLVM)
def test_gdb_sees_both_jits(debugger, host):
    output = debugger.run("break from_llvm", "run", MARK, "continue", MARK, "bt", host=host,
                          does=f"{THROUGH_LLVM},crash")
    assert "Breakpoint 1, " in output.parts[0]
    assert output.parts[2].frames == BOTH


@pytest.mark.parametrize("debugger", [STOCK_GDB, OUR_GDB], ids=str)
@pytest.mark.parametrize("host", WITH_LLVM[:2])
def test_gdb_sees_both_jits_on_attach(debugger, host):
    with waiting_host(f"{THROUGH_LLVM},inside,end", inside="wait", host=host) as process:
        assert debugger.run(f"attach {process.pid}", MARK, "bt", host=host).parts[1].frames == BOTH


@pytest.mark.parametrize("host", WITH_LLVM)
def test_jitlamp_gdb_sees_both_jits_in_a_core(host, tmp_path):
    OUR_GDB.run("run", f"gcore {tmp_path}/core", host=host, does=f"{THROUGH_LLVM},crash")
    assert OUR_GDB.run(MARK, "bt", host=host, core=tmp_path / "core").parts[1].frames == BOTH


# lldb watches the first hook that it finds, and no other.
@pytest.mark.parametrize("debugger, host", [(STOCK_LLDB, "host_llvm"),
                                            (STOCK_LLDB, "host_shared_llvm"),
                                            (OUR_LLDB, "host_llvm_first")], ids=str)
def test_lldb_sees_ours_beside_llvm(debugger, host):
    # lldb 21 loads libraries side by side, and then which is the first is left to chance.
    output = debugger.run("settings set --exists target.parallel-module-load false", "run", MARK,
                          "bt", host=host, does=f"{THROUGH_LLVM},crash")
    assert output.parts[1].frames[0] == "f999:9993"
    assert ("from_llvm" in output.parts[1].frames) == (host == "host_llvm_first")


def test_jitlamp_lldb_loads_on_request_what_lldb_missed_on_attach():
    host = "host_llvm_first"
    with waiting_host(f"{THROUGH_LLVM},inside,end", inside="wait", host=host) as process:
        output = OUR_LLDB.run(f"attach {process.pid}", "jitlamp-load", MARK, "bt", host=host)
    assert output.parts[1].frames == BOTH
