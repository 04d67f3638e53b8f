"""The `jitlamp` commands inside gdb. Their docstrings are gdb's help."""
from typing import Callable, Dict, Optional

import gdb

from .session import Session

GetSession = Callable[[], Optional[Session]]


class Prefix(gdb.Command):
    """Generated code, loaded at each stop and when a breakpoint needs it."""

    def invoke(self, _argument: str, _from_tty: bool) -> None:
        gdb.execute("help jitlamp")


class Load(gdb.Command):
    """Load any generated code that gdb lacks.
Usage: jitlamp load [FUNCTION | FILE:LINE | *ADDRESS | -all]
Every stop does this by itself. It loads everything, whatever the argument."""

    def __init__(self, get_session: GetSession, update: Callable[[], None]) -> None:
        super().__init__("jitlamp load", gdb.COMMAND_FILES, gdb.COMPLETE_NONE)
        self._get_session = get_session
        self._update = update

    def _load(self) -> int:
        session = self._get_session()
        if not session:
            return 0
        before = set(session.mirror.copies)
        self._update()
        return len(session.mirror.copies.keys() - before)

    def invoke(self, _argument: str, _from_tty: bool) -> None:
        self.dont_repeat()
        count = self._load()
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
        listed = len(session.lists.objects) + sum(
            len(library.objects()) for library in session.libraries.values())
        files = len(session.mirror.files)
        gdb.write(f"{len(session.mirror.copies)} of {listed} JIT objects are loaded, in "
                  f"{files} file{'' if files == 1 else 's'}.\n")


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
    Load(get_session, handlers["load"])
    Status(get_session)
    Internal(handlers)
