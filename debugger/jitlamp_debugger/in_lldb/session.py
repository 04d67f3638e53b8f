"""One process, or one core, and what lldb has loaded of its generated code."""
import re
from typing import Dict, List, Optional, Set

import lldb

from ..embedded import STATE_SYMBOL, Library, repair_copy
from ..mirror import Mirror
from ..wants import Want
from .access import Modules, ProcessMemory, run, say_once
from .breakpoints import set_hook_breakpoint, user_breakpoints, wants_of

_sessions: List["Session"] = []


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
        self._taken_over: Set[Library] = set()
        self._frames_at_stop: Dict[int, int] = {}  # a thread's id, and its newest frame's CFA
        self._stepper: Optional[int] = None  # the thread whose step was taken over
        set_hook_breakpoint(target)

    def close(self) -> None:
        self._mirror.unload(self._mirror.copies)

    def _find_libraries(self) -> None:
        addresses = {context.GetSymbol().GetStartAddress().GetLoadAddress(self.target)
                     for context in self.target.FindSymbols(STATE_SYMBOL, lldb.eSymbolTypeData)}
        addresses.discard(lldb.LLDB_INVALID_ADDRESS)
        for address in self._libraries.keys() - addresses:
            self._mirror.unload(self._mirror.outdated(self._libraries.pop(address), ()))
        for address in addresses - self._libraries.keys():
            self._libraries[address] = Library(self._memory, address)

    def _take_over(self, library: Library) -> None:
        """What lldb loaded by itself as it attached, the host would free without telling it. The
        user may have breakpoints there already, so our copies take its place at once."""
        if library in self._taken_over:
            return
        self._taken_over.add(library)
        names = {f"JIT({listed.address:#x})" for listed in library.objects()}
        modules = [module for module in self.target.module_iter()
                   if module.GetFileSpec().GetFilename() in names]
        for module in modules:
            self._modules.remove(module)
        if modules:
            self._mirror.match(library, self._is_live)

    def load_everything(self) -> None:
        self._find_libraries()
        for library in self._libraries.values():
            self._take_over(library)
            self._mirror.match(library, self._is_live)
            if self._is_live:
                library.report_everything()

    def on_stop(self, thread: lldb.SBThread) -> None:
        self._stepper = None
        self.load_everything()
        self._frames_at_stop[thread.GetThreadID()] = thread.GetFrameAtIndex(0).GetCFA()

    def on_breakpoint(self, frame: lldb.SBFrame) -> None:
        self._find_libraries()
        of_each = list(map(wants_of, user_breakpoints(self.target)))
        wants = {want for own in of_each for want in own}
        for library in self._libraries.values():
            if self.target.ResolveLoadAddress(library.address).GetModule() == frame.GetModule():
                self._take_report(library, wants)
                library.report_only(wants, has_addresses=not all(of_each))
        self._save_step(frame.GetThread())

    def _take_report(self, library: Library, wants: Set[Want]) -> None:
        event = library.state()
        if event.event_copy:
            repair_copy(self._memory, event, [
                location.GetLoadAddress() for breakpoint in user_breakpoints(self.target)
                for location in breakpoint])
            return
        self._take_over(library)
        if not self._mirror.load_span(library, event.event_start, event.event_end, wants):
            self._mirror.match(library, self._is_live)

    def _save_step(self, thread: lldb.SBThread) -> None:
        """A `step` that lets the compiler run may enter the new code next, on the same line. lldb
        drops the step at any breakpoint with a script, so a plan of ours takes its place."""
        debugger = self.target.GetDebugger()
        if self._stepper is not None or thread.GetThreadID() not in self._frames_at_stop:
            return
        self.process.SetSelectedThread(thread)
        step = re.search(r"Element (\d+): Stepping in",
                         run(debugger, f"thread plan list {thread.GetIndexID()}"))
        if step:
            run(debugger, f"thread plan discard {step.group(1)}")
            self._stepper = thread.GetThreadID()
            thread.StepUsingScriptedThreadPlan("jitlamp_lldb.RestOfStep", False)

    def stepping_frame(self, thread: lldb.SBThread) -> lldb.SBFrame:
        """The frame that the user's `step` began in. lldb makes up a frame for each tail call,
        and gives it the invalid address, which is the highest, as its CFA."""
        start = self._frames_at_stop[thread.GetThreadID()]
        return next((frame for frame in thread
                     if not frame.IsArtificial() and frame.GetCFA() >= start), thread.frames[0])


def session_of(target: lldb.SBTarget) -> Session:
    for session in _sessions:
        if session.target == target:
            if session.process_id == target.GetProcess().GetUniqueID():
                return session
            session.close()
            _sessions.remove(session)
            break
    _sessions.append(Session(target))
    return _sessions[-1]
