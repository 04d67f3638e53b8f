"""Runs in gdb. Single-steps programs/exits.lua from getppid to getuid, and compares each backtrace
and the caller's registers with the first."""
import json

import gdb

PRESERVED = ["rsp", "rbp", "rbx", "r12", "r13", "r14", "r15"]


def callers():
    frame = gdb.newest_frame()
    while frame and frame.name() != "lua_pcall":
        frame = frame.older()
    return frame and [frame.pc(), *(int(frame.read_register(name)) for name in PRESERVED)]


def main():
    gdb.execute("set suppress-cli-notifications on")
    gdb.execute("tbreak getppid")
    gdb.execute("run")
    truth, end = callers(), int(gdb.parse_and_eval("(long)&getuid"))
    assert truth
    steps, in_stubs, wrong = 0, 0, []
    while (frame := gdb.newest_frame()).pc() != end:
        steps += 1
        if callers() != truth:
            wrong.append(gdb.execute("x/i $pc", to_string=True))
        in_stubs += frame.name() == "lj_exit_stubs"
        gdb.execute("stepi", to_string=True)
    print(json.dumps({"steps": steps, "in_stubs": in_stubs, "wrong": wrong}))


main()
