"""The user's breakpoints, and ours on the host's hook."""
import json
from typing import Iterator, List

import lldb

from ..embedded import HOOK_SYMBOL
from ..wants import Want, want_function, want_line
from .access import run

BREAKPOINT_NAME = "jitlamp"


def user_breakpoints(target: lldb.SBTarget) -> Iterator[lldb.SBBreakpoint]:
    return (breakpoint for breakpoint in target.breakpoint_iter()
            if breakpoint.IsEnabled() and not breakpoint.MatchesName(BREAKPOINT_NAME))


def wants_of(breakpoint: lldb.SBBreakpoint) -> List[Want]:
    """Empty for a breakpoint by address, or on exceptions."""
    stream = lldb.SBStream()
    breakpoint.SerializeToStructuredData().GetAsJSON(stream)
    try:
        resolver = json.loads(stream.GetData())["Breakpoint"]["BKPTResolver"]
    except (ValueError, KeyError, TypeError):
        return []  # on exceptions, which lldb cannot serialise
    kind, options = resolver["Type"], resolver["Options"]
    if kind == "FileAndLine":
        return [want_line("", options["FileName"], options["LineNumber"])]
    if kind == "SymbolName" and "SymbolNames" in options:
        return [want_function("", name) for name in options["SymbolNames"]]
    return [] if kind == "Address" else [Want("", b"")]


def set_hook_breakpoint(target: lldb.SBTarget) -> None:
    """A script cannot make an internal breakpoint. A named one can be hidden and protected, but a
    new target copies it without the protection."""
    debugger = target.GetDebugger()
    if not any(breakpoint.MatchesName(BREAKPOINT_NAME) for breakpoint in target.breakpoint_iter()):
        run(debugger, f"breakpoint set --name {HOOK_SYMBOL} --skip-prologue false")
        target.GetBreakpointAtIndex(target.GetNumBreakpoints() - 1).AddName(BREAKPOINT_NAME)
    run(debugger, "breakpoint name configure --allow-list false --allow-delete false "
                  f"--allow-disable false {BREAKPOINT_NAME}")
