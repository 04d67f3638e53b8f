"""The `jitlamp` commands inside gdb. Their docstrings are gdb's help."""
from typing import Callable, Dict, Optional

import gdb

from .locations import wants_of
from .session import Session

GetSession = Callable[[], Optional[Session]]


class Prefix(gdb.Command):
    """Generated code, loaded when a stop or a breakpoint needs it."""

    def invoke(self, _argument: str, _from_tty: bool) -> None:
        gdb.execute("help jitlamp")


class Load(gdb.Command):
    """Load generated code that no frame or breakpoint has needed yet.
Usage: jitlamp load FUNCTION | FILE:LINE | *ADDRESS | -all
After it, commands such as `list`, `info line`, `disassemble` and `until` know that code.
Only a runtime with a long plain JIT list needs it. -all takes as long as stock gdb would."""

    def __init__(self, get_session: GetSession) -> None:
        super().__init__("jitlamp load", gdb.COMMAND_FILES, gdb.COMPLETE_NONE)
        self._get_session = get_session

    def invoke(self, argument: str, _from_tty: bool) -> None:
        self.dont_repeat()
        location = argument.strip()
        if not location:
            raise gdb.GdbError("Usage: jitlamp load FUNCTION | FILE:LINE | *ADDRESS | -all")
        try:
            address = int(gdb.parse_and_eval(location[1:])) if location.startswith("*") else None
        except gdb.error as error:
            raise gdb.GdbError(str(error)) from error
        session = self._get_session()
        wants = frozenset(() if location == "-all" else wants_of(location))
        count = session.load_on_request(wants, address) if session else 0
        gdb.write(f"Loaded {count} more JIT object{'' if count == 1 else 's'}.\n")


class Status(gdb.Command):
    """Say how much generated code there is, and how much of it gdb has loaded."""

    def __init__(self, get_session: GetSession) -> None:
        super().__init__("jitlamp status", gdb.COMMAND_STATUS, gdb.COMPLETE_NONE)
        self._get_session = get_session

    def invoke(self, _argument: str, _from_tty: bool) -> None:
        session = self._get_session()
        if not session:
            gdb.write("There is no JIT here, or gdb handles it in its stock way.\n")
            return
        listed = len(session.picker.objects) + sum(
            len(library.objects()) for library in session.libraries.values())
        gdb.write(f"{len(session.mirror.copies)} of {listed} JIT objects are loaded.\n")


class Internal(gdb.Command):
    """For the extension's own hooks."""

    def __init__(self, handlers: Dict[str, Callable[[], None]]) -> None:
        super().__init__("jitlamp internal", gdb.COMMAND_MAINTENANCE, gdb.COMPLETE_NONE)
        self._handlers = handlers

    def invoke(self, argument: str, _from_tty: bool) -> None:
        if argument not in self._handlers:
            raise gdb.GdbError("This command is for the extension's own hooks.")
        self._handlers[argument]()


def define(get_session: GetSession, handlers: Dict[str, Callable[[], None]]) -> None:
    Prefix("jitlamp", gdb.COMMAND_FILES, gdb.COMPLETE_NONE, True)
    Load(get_session)
    Status(get_session)
    Internal(handlers)
