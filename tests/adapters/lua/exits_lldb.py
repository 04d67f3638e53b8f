"""Runs in lldb. Single-steps programs/exits.lua from getppid to getuid, and in traces and their
exit stubs compares each backtrace and the caller's registers with the first."""
import json
import re

import lldb

PRESERVED = ["rsp", "rbp", "rbx", "r12", "r13", "r14", "r15"]


def callers(thread):
    frame = next((each for each in thread if each.name == "lua_pcall"), None)
    return frame and [frame.pc, *(frame.FindRegister(name).unsigned for name in PRESERVED)]


def __lldb_init_module(debugger, _):
    debugger.SetAsync(False)
    debugger.HandleCommand("breakpoint set --one-shot true --name getppid")
    debugger.HandleCommand("run")
    target = debugger.GetSelectedTarget()
    thread = target.process.selected_thread
    truth = callers(thread)
    assert truth
    in_stubs, wrong = 0, []
    while (frame := thread.GetFrameAtIndex(0)).name not in ("getuid", "__getuid"):
        assert target.process.state == lldb.eStateStopped
        if re.match("lj_exit_stubs|TRACE_", frame.symbol.name or "") and callers(thread) != truth:
            wrong.append(str(frame))
        in_stubs += frame.name == "lj_exit_stubs"
        thread.StepInstruction(False)
    print(json.dumps({"in_stubs": in_stubs, "wrong": wrong}))
