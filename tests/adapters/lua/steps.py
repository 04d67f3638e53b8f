"""Runs in gdb. Single-steps every trace that programs/steps.lua enters, and compares each backtrace
and the caller's registers with those from the interpreter, whose frame LuaJIT itself describes."""
import json
import os

import gdb

PRESERVED = ["rsp", "rbp", "rbx", "r12", "r13", "r14", "r15"]


def callers():
    """The registers of lua_pcall, and the addresses from there to main."""
    frame = gdb.newest_frame()
    while frame and frame.name() != "lua_pcall":
        frame = frame.older()
    found = [int(frame.read_register(name)) for name in PRESERVED] if frame else []
    while frame and frame.name() != "main":
        found.append(frame.pc())
        frame = frame.older()
    return found if frame else None


def main():
    gdb.execute("set breakpoint always-inserted on")
    gdb.execute("set suppress-cli-notifications on")
    gdb.execute("tbreak getppid")
    gdb.execute("run")
    truth = callers()
    assert truth
    with open(os.environ["TRACES"]) as listing:
        traces = [range(start, start + size) for start, size in
                  (map(int, line.split()) for line in listing)]
    for trace in traces:
        gdb.Breakpoint(f"*{trace.start}", internal=True)
    steps, whole, named, sizes, entered, trace = 0, 0, 0, set(), set(), None
    while gdb.selected_thread():
        frame = gdb.newest_frame()
        if not trace or frame.pc() not in trace:
            trace = next((each for each in traces if frame.pc() in each), None)
        if not trace:
            gdb.execute("continue", to_string=True)
            continue
        steps += 1
        whole += callers() == truth
        named += bool(frame.name() and frame.find_sal().line)
        sizes.add(truth[0] - int(frame.read_register("rsp")))
        entered.add(trace.start)
        gdb.execute("nexti", to_string=True)
    print(json.dumps({"steps": steps, "whole": whole, "named": named, "sizes": sorted(sizes),
                      "traces": len(entered)}))


main()
