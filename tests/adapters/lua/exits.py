"""Runs in gdb. Single-steps programs/exits.lua from getppid to getuid, and compares each backtrace
and the caller's registers with the first. One that ends in LuaJIT's assembly counts apart."""
import json
import re

import gdb

PRESERVED = ["rsp", "rbp", "rbx", "r12", "r13", "r14", "r15"]


def callers():
    frame = gdb.newest_frame()
    while frame and frame.name() != "lua_pcall":
        frame = frame.older()
    return frame and [frame.pc(), *(int(frame.read_register(name)) for name in PRESERVED)]


def ends_in_assembly():
    frame = gdb.newest_frame()
    while frame.older():
        frame = frame.older()
    return bool(re.fullmatch(r"lj_\w+\.part", frame.name() or ""))


def main():
    gdb.execute("set suppress-cli-notifications on")
    gdb.execute("tbreak getppid")
    gdb.execute("run")
    truth, end = callers(), int(gdb.parse_and_eval("(long)&getuid"))
    assert truth
    steps, in_stubs, ended, wrong = 0, 0, 0, []
    while (frame := gdb.newest_frame()).pc() != end:
        steps += 1
        has_ended = ends_in_assembly()
        if not has_ended and callers() != truth:
            wrong.append(gdb.execute("x/i $pc", to_string=True))
        ended += has_ended
        in_stubs += frame.name() == "lj_exit_stubs"
        # What the assembly calls is long, and ends in the same place throughout.
        gdb.execute("finish" if has_ended and frame.older() else "stepi", to_string=True)
    print(json.dumps({"steps": steps, "in_stubs": in_stubs, "ended": ended, "wrong": wrong}))


main()
