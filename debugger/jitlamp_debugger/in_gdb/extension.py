"""Connects gdb's events and hooks to a Session for each process that has a JIT."""
import functools
import os
import re
from typing import Any, Callable, Dict, List, Optional, Tuple

import gdb

from ..elf import Damaged
from ..mirror import remove_files
from ..objects import DESCRIPTOR
from . import commands, internals, luajit, modules
from .access import SymbolFiles, is_known, is_stopped, same_selection
from .console import say, say_once
from .hooks import define_hooks
from .internals import Unsupported
from .locations import needs_of
from .session import Session
from .stepping import StepFollower
from .traps import AddressFunction, forget_addresses, remove_retired

STOCK_WAY = "so gdb handles generated code in its stock way"
JIT_READER = "a JIT reader is loaded"
JULIA_LISTENER = "ENABLE_GDBLISTENER"


def _obstacle() -> Optional[str]:
    """Why the method cannot work on the current process."""
    connection = gdb.selected_inferior().connection
    if connection is not None and connection.type not in ("native", "core"):
        return f"the target is {connection.type}, not a local process"
    if gdb.parameter("non-stop"):
        return "gdb is in non-stop mode"
    if internals.has_jit_reader():
        return JIT_READER
    if any(map(internals.is_gdbs_own_jit_object, gdb.objfiles())):
        return "gdb has loaded the JIT's code by itself"
    return None


def _have_julia_announce() -> None:
    """Julia tells a debugger of nothing unless it is asked to. The user's own choice stands."""
    program = os.path.basename(gdb.current_progspace().filename or "")
    if (re.match(r"julia", program) and not gdb.selected_inferior().pid and
            f"{JULIA_LISTENER} =" not in internals.ask(f"show environment {JULIA_LISTENER}")):
        internals.run(f"set environment {JULIA_LISTENER}=1")


class Extension:
    def __init__(self) -> None:
        # None for a process that is left to gdb.
        self._sessions: Dict[gdb.Progspace, Optional[Session]] = {}
        self._scanned: Dict[gdb.Objfile, Optional[Dict[str, int]]] = {}
        self.files = SymbolFiles()
        self._mask = internals.ListMask()
        self._follower: Optional[StepFollower] = None
        self._unseen = internals.Unseen({}, "")
        self._has_resumed = False  # since the mask was put on
        self._is_up_to_date = False
        self._is_handling = False

    def session(self) -> Optional[Session]:
        return self._sessions.get(gdb.current_progspace())

    def handler(self, handle: Callable[..., None]) -> Callable[..., None]:
        """Our own work causes events too, and a failure of ours must not abort a command."""
        @functools.wraps(handle)
        def guarded(*arguments: Any) -> None:
            if self._is_handling or self.files.is_busy:
                return
            self._is_handling = True
            try:
                self._mask.take_off()
                handle(*arguments)
            except Unsupported as difference:
                self._leave_to_gdb(str(difference))
            except (Damaged, gdb.error, OSError) as error:
                say_once(f"generated code may lack names: {error}")
            finally:
                self._is_handling = False
        return guarded

    # Processes and their modules.

    def _leave_to_gdb(self, reason: str) -> None:
        self._close(gdb.current_progspace())
        self._sessions[gdb.current_progspace()] = None
        say_once(f"{reason}, {STOCK_WAY}")

    def _close(self, space: gdb.Progspace) -> None:
        self._end_step()
        self._remove_mask()
        session = self._sessions.pop(space, None)
        if session:
            session.close()
        forget_addresses(space)

    def _open(self) -> Optional[Session]:
        space = gdb.current_progspace()
        if space not in self._sessions:
            obstacle = _obstacle()
            if obstacle:
                self._leave_to_gdb(obstacle)
            else:
                is_live = gdb.selected_inferior().connection.type != "core"
                self._sessions[space] = Session(self.files, is_live)
                define_hooks()
                self.on_breakpoints()
        return self._sessions[space]

    def find_jits(self) -> None:
        if not gdb.selected_inferior().pid:
            return
        for objfile in gdb.objfiles():
            if objfile not in self._scanned:
                self._scanned[objfile] = modules.scan(objfile.filename or "")
            offsets = self._scanned[objfile]
            session = self._open() if offsets else None
            if offsets and session and objfile.filename not in session.modules:
                self._add_module(session, objfile.filename, offsets)

    def _add_module(self, session: Session, name: str, offsets: Dict[str, int]) -> None:
        module = modules.locate(name, offsets)
        try:
            if module:
                session.memory.read(module.descriptor or module.state, 1)
        except Damaged:
            return  # an executable that is not relocated yet
        try:
            if module:
                session.add_module(name, module)
        except Damaged as damage:
            self._leave_to_gdb(str(damage))

    def on_new_objfile(self, event: gdb.NewObjFileEvent) -> None:
        objfile = event.new_objfile
        if internals.is_gdbs_own_jit_object(objfile):
            if self._sessions.get(gdb.current_progspace(), True) is not None:
                self._leave_to_gdb(_obstacle() or "")
            return
        session = self.session()
        if session and not session.modules:  # after an exec, the old program's code is still loaded
            session.update()
        if objfile.filename == gdb.current_progspace().filename:
            _have_julia_announce()
        self.find_jits()
        session = self.session()
        if session and internals.comes_before_jit_lists(objfile):
            self._before_gdb_walks(session)

    def _before_gdb_walks(self, session: Session) -> None:
        self._remove_mask()
        self._is_up_to_date = self._has_resumed = False
        session.on_new_process()
        if not session.is_live:
            self.on_stop()  # a core sends no such event
        filled = [descriptor for descriptor in session.descriptors()
                  if DESCRIPTOR.unpack(session.memory.read(descriptor, DESCRIPTOR.size))[3]]
        if filled:
            with self.files.busy():
                self._mask.put_on(filled)

    def _remove_mask(self) -> None:
        self._mask.take_off()
        path = self._mask.discard()
        if path:
            self.files.unload([path])
            os.remove(path)

    def on_free_objfile(self, event: gdb.FreeObjFileEvent) -> None:
        self._scanned.pop(event.objfile, None)
        session = self._sessions.get(event.objfile.progspace)
        if session and event.objfile.filename in session.modules:
            session.remove_module(event.objfile.filename)

    def on_objfiles_changed(self, _event: object) -> None:
        """gdb is about to make its JIT breakpoint again. This runs for our own files too."""
        session = self.session()
        if session and session.is_live:
            session.hook_breakpoints.enable()

    def on_exit(self, event: gdb.ExitedEvent) -> None:
        space = event.inferior.progspace
        if space == gdb.current_progspace():
            self._close(space)
        if not any(inferior.threads() for inferior in gdb.inferiors()):
            internals.forget_commands()

    def on_quit(self, _event: object) -> None:
        """Nothing is worth unloading now."""
        self._sessions.clear()
        self._mask.discard()
        remove_files()

    # Running and stopping.

    def on_resume(self, _event: object) -> None:
        if self._is_up_to_date:
            internals.forget_commands()
        self._is_up_to_date = False
        self._has_resumed = True
        session = self.session()
        if session:
            define_hooks()
            self.on_breakpoints()  # a front end sets a dprintf with no hook
            session.on_resume()

    def on_stop(self, _event: object = None) -> None:
        """From hook-stop, and again from the event in case the user has just replaced the hook."""
        with internals.pending_stop():
            self._end_step()
            session = self.session()
            if session and is_stopped() and not self._is_up_to_date:
                self._is_up_to_date = True
                if not self._has_resumed:  # later, that would cost the user their displays
                    self._remove_mask()
                session.on_stop()
                self.files.restore_displays()

    def on_jit_reader(self) -> None:
        if self.session():
            self._leave_to_gdb(JIT_READER)

    def on_load(self) -> None:
        session = self.session()
        if session:
            with same_selection():
                session.update()

    def on_call(self, event: object) -> None:
        if isinstance(event, gdb.InferiorCallPostEvent):
            self._is_up_to_date = False

    def on_prompt(self) -> None:
        if is_stopped():
            self.on_stop()
        if self.session():
            define_hooks()

    def on_step(self) -> None:
        self._end_step()
        session = self.session()
        if session and session.is_live and is_stopped():
            frame = gdb.newest_frame()
            if is_known(frame, frame.pc()):  # or gdb refuses to step
                self._follower = StepFollower(self.handler(session.on_step),
                                              self.handler(session.update))

    def _end_step(self) -> None:
        if self._follower is not None:
            self._follower.retire()
            remove_retired()
            self._follower = None

    def on_finish(self) -> None:
        session = self.session()
        if session and is_stopped():
            session.finishing_at = session.keep_selected_frame()

    def on_watch(self) -> None:
        session = self.session()
        if session and is_stopped():
            session.keep_selected_frame()

    # Breakpoints.

    def on_breakpoints(self) -> None:
        self._unseen = internals.unseen_breakpoints()
        self._update_needs(None)

    def _update_needs(self, deleted: Optional[gdb.Breakpoint]) -> None:
        session = self.session()
        if session:
            session.set_needs(needs_of(self._unseen, deleted), self._unseen.dprintfs)

    def on_breakpoint_changed(self, breakpoint: gdb.Breakpoint) -> None:
        if breakpoint.visible:
            self._update_needs(None)

    def on_breakpoint_deleted(self, breakpoint: gdb.Breakpoint) -> None:
        if breakpoint.visible:
            self._update_needs(breakpoint)


@functools.lru_cache(maxsize=None)  # a .gdbinit and `jitlamp gdb` may both ask
def install() -> None:
    try:
        internals.check()
    except Unsupported as difference:
        say(f"{difference}, {STOCK_WAY}")
        return
    extension = Extension()
    events = gdb.events
    handlers: List[Tuple[Any, Callable[..., None]]] = [
        (events.new_objfile, extension.on_new_objfile),
        (events.free_objfile, extension.on_free_objfile),
        (events.exited, extension.on_exit),
        (events.cont, extension.on_resume),
        (events.stop, extension.on_stop),
        (events.inferior_call, extension.on_call),
        (events.before_prompt, extension.on_prompt),
        (events.breakpoint_created, extension.on_breakpoint_changed),
        (events.breakpoint_modified, extension.on_breakpoint_changed),
        (events.breakpoint_deleted, extension.on_breakpoint_deleted)]
    for event, handle in handlers:
        event.connect(extension.handler(handle))
    events.new_objfile.connect(extension.on_objfiles_changed)
    events.free_objfile.connect(extension.on_objfiles_changed)
    events.breakpoint_modified.connect(extension.files.on_breakpoint_modified)
    events.gdb_exiting.connect(extension.on_quit)
    AddressFunction("_jitlamp_address")
    commands.define(extension.session, {
        "stop": extension.handler(extension.on_stop),
        "step": extension.handler(extension.on_step),
        "finish": extension.handler(extension.on_finish),
        "watch": extension.handler(extension.on_watch),
        "reader": extension.handler(extension.on_jit_reader),
        "load": extension.handler(extension.on_load),
        "breakpoints": extension.handler(extension.on_breakpoints)})
    # Most generated functions do not exist yet when the user asks for a breakpoint.
    if gdb.parameter("breakpoint pending") is None:
        gdb.execute("set breakpoint pending on")
    _have_julia_announce()
    luajit.install()
    extension.handler(extension.find_jits)()
