"""The lldb extension, for hosts that embed jitlamp.

At each stop it loads what the host lists. lldb tells a script nothing when a breakpoint is set or
the process resumes, so each stop also asks the host to report its next function, and the breakpoints
are read then."""
import json
import sys
from typing import Dict, Iterator, List, Sequence, Set

import lldb

from .elf import Damaged
from .embedded import HOOK_SYMBOL, STATE_SYMBOL, Library
from .mirror import Mirror
from .wants import Want, want_function, want_line

BREAKPOINT_NAME = "jitlamp"

_said: Set[str] = set()
_sessions: List["Session"] = []


def say_once(message: str) -> None:
    if message not in _said:
        _said.add(message)
        print(f"jitlamp: {message}", file=sys.stderr)


def run(debugger: lldb.SBDebugger, command: str) -> str:
    result = lldb.SBCommandReturnObject()
    debugger.GetCommandInterpreter().HandleCommand(command, result)
    return str(result.GetOutput() or "")


class ProcessMemory:
    def __init__(self, process: lldb.SBProcess) -> None:
        self._process = process

    def read(self, address: int, length: int) -> bytes:
        data = self._process.ReadMemory(address, length, lldb.SBError()) if length else b""
        if data is None or len(data) != length:
            raise Damaged(f"{length} bytes at {address:#x} cannot be read")
        return bytes(data)

    def write(self, address: int, data: bytes) -> None:
        if data and self._process.WriteMemory(address, data, lldb.SBError()) != len(data):
            raise Damaged(f"{address:#x} cannot be written")


class Modules:
    def __init__(self, target: lldb.SBTarget) -> None:
        self._target = target
        self._modules: Dict[str, lldb.SBModule] = {}

    def load(self, path: str) -> None:
        module = self._target.AddModule(path, None, None)
        if not module.IsValid():
            raise Damaged("lldb cannot read it")
        self._modules[path] = module
        self._target.SetModuleLoadAddress(module, 0)

    def unload(self, paths: Sequence[str]) -> None:
        for path in paths:
            self.remove(self._modules.pop(path))
        lldb.SBModule.GarbageCollectAllocatedModules()

    def remove(self, module: lldb.SBModule) -> None:
        self._target.ClearModuleLoadAddress(module)
        self._target.RemoveModule(module)


def _user_breakpoints(target: lldb.SBTarget) -> Iterator[lldb.SBBreakpoint]:
    return (breakpoint for breakpoint in target.breakpoint_iter()
            if breakpoint.IsEnabled() and not breakpoint.MatchesName(BREAKPOINT_NAME))


def _wants_of(breakpoint: lldb.SBBreakpoint) -> List[Want]:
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


class Session:
    """One process."""

    def __init__(self, target: lldb.SBTarget) -> None:
        self.target = target
        self.process = target.GetProcess()
        self.process_id = self.process.GetUniqueID()
        self._is_live = "core" not in self.process.GetPluginName()
        self._memory = ProcessMemory(self.process)
        self._modules = Modules(target)
        self._mirror = Mirror(self._memory, self._modules, say_once)
        self._libraries: Dict[int, Library] = {}
        self._frames_at_stop: Dict[int, int] = {}  # a thread's id, and its newest frame's CFA
        self._step_return = lldb.SBBreakpoint()
        _set_hook_breakpoint(target)

    def close(self) -> None:
        self._mirror.unload(self._mirror.copies)

    def _find_libraries(self) -> None:
        addresses = {context.GetSymbol().GetStartAddress().GetLoadAddress(self.target)
                     for context in self.target.FindSymbols(STATE_SYMBOL, lldb.eSymbolTypeData)}
        addresses.discard(lldb.LLDB_INVALID_ADDRESS)
        for address in self._libraries.keys() - addresses:
            self._mirror.unload(self._mirror.outdated(self._libraries.pop(address), ()))
        for address in addresses - self._libraries.keys():
            library = self._libraries[address] = Library(self._memory, address)
            # What lldb loaded by itself as it attached, the host would free without telling it.
            names = {f"JIT({listed.address:#x})" for listed in library.objects()}
            for module in list(self.target.module_iter()):
                if module.GetFileSpec().GetFilename() in names:
                    self._modules.remove(module)

    def load_everything(self) -> None:
        self._find_libraries()
        for library in self._libraries.values():
            self._mirror.match(library, self._is_live)
            if self._is_live:
                library.report_everything()

    def on_stop(self, thread: lldb.SBThread) -> None:
        self._forget_step_return()
        self.load_everything()
        self._frames_at_stop[thread.GetThreadID()] = thread.GetFrameAtIndex(0).GetCFA()

    def on_breakpoint(self, frame: lldb.SBFrame, location: lldb.SBBreakpointLocation) -> None:
        if location.GetBreakpoint() == self._step_return:
            self._step_return.SetEnabled(False)
            self.load_everything()
            return
        self._find_libraries()
        wants = {want for breakpoint in _user_breakpoints(self.target)
                 for want in _wants_of(breakpoint)}
        for library in self._libraries.values():
            if self.target.ResolveLoadAddress(library.address).GetModule() == frame.GetModule():
                self._take_report(library, wants)
                library.report_only(wants)
        self._watch_step_return()

    def _take_report(self, library: Library, wants: Set[Want]) -> None:
        event = library.state()
        if event.event_copy:
            library.repair_copy(event, [location.GetLoadAddress() for breakpoint in
                                        _user_breakpoints(self.target) for location in breakpoint])
        elif not self._mirror.load_span(library, event.event_start, event.event_end, wants):
            self._mirror.match(library, self._is_live)

    def _watch_step_return(self) -> None:
        """A `step` that lets the compiler run may enter the new code next, on the same line."""
        if self._step_return.IsValid() or not self._frames_at_stop:
            return
        if "Stepping in" not in run(self.target.GetDebugger(), "thread plan list"):
            return
        for thread_id, stepping_frame in self._frames_at_stop.items():
            for frame in self.process.GetThreadByID(thread_id):
                if frame.GetCFA() >= stepping_frame:
                    self._step_return = self.target.BreakpointCreateByAddress(frame.GetPC())
                    self._step_return.AddName(BREAKPOINT_NAME)
                    return

    def _forget_step_return(self) -> None:
        if self._step_return.IsValid():
            self.target.BreakpointDelete(self._step_return.GetID())
        self._step_return = lldb.SBBreakpoint()


def _session(target: lldb.SBTarget) -> Session:
    for session in _sessions:
        if session.target == target:
            if session.process_id == target.GetProcess().GetUniqueID():
                return session
            session.close()
            _sessions.remove(session)
            break
    _sessions.append(Session(target))
    return _sessions[-1]


class StopHook:
    def __init__(self, target: lldb.SBTarget, _arguments: object, _internal: object) -> None:
        pass

    def handle_stop(self, context: lldb.SBExecutionContext, _stream: lldb.SBStream) -> bool:
        try:
            _session(context.GetTarget()).on_stop(context.GetThread())
        except (Damaged, OSError) as error:
            say_once(f"generated code may lack names: {error}")
        return True  # stay stopped


def on_breakpoint(frame: lldb.SBFrame, location: lldb.SBBreakpointLocation,
                  _internal: object) -> bool:
    try:
        _session(frame.GetThread().GetProcess().GetTarget()).on_breakpoint(frame, location)
    except (Damaged, OSError) as error:
        say_once(f"a breakpoint in generated code may be missed: {error}")
    return False  # run on


def _set_hook_breakpoint(target: lldb.SBTarget) -> None:
    """A script cannot make an internal breakpoint. A named one can be hidden and protected, but a
    new target copies it without the protection."""
    debugger = target.GetDebugger()
    if not any(breakpoint.MatchesName(BREAKPOINT_NAME) for breakpoint in target.breakpoint_iter()):
        run(debugger, f"breakpoint set --name {HOOK_SYMBOL} --skip-prologue false")
        target.GetBreakpointAtIndex(target.GetNumBreakpoints() - 1).AddName(BREAKPOINT_NAME)
    run(debugger, "breakpoint name configure --allow-list false --allow-delete false "
                  f"--allow-disable false {BREAKPOINT_NAME}")


def load_command(debugger: lldb.SBDebugger, _arguments: str, result: lldb.SBCommandReturnObject,
                 _internal: object) -> None:
    """Load the host's generated code. Every stop does so, but attaching and opening a core do not;
    lldb then loads it by itself, unless it finds another JIT's list first."""
    target = debugger.GetSelectedTarget()
    try:
        if target.GetProcess().is_stopped:
            _session(target).load_everything()
        else:
            result.SetError("there is no stopped process")
    except (Damaged, OSError) as error:
        result.SetError(str(error))


def install(debugger: lldb.SBDebugger, module_name: str) -> None:
    """In the dummy target, from which each new target copies its breakpoints and hooks."""
    if debugger.GetCommandInterpreter().UserCommandExists("jitlamp-load"):
        return
    has_target = debugger.GetSelectedTarget().IsValid()
    target = debugger.GetSelectedTarget() if has_target else debugger.GetDummyTarget()
    # The name carries the callback, because lldb cannot set one while it runs one.
    lldb.SBBreakpointName(target, BREAKPOINT_NAME).SetScriptCallbackFunction(
        f"{module_name}.on_breakpoint")
    _set_hook_breakpoint(target)
    run(debugger, f"target stop-hook add --script-class {module_name}.StopHook")
    run(debugger, f"command script add --function {module_name}.load_command jitlamp-load")
