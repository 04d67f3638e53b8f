"""Running gdb's commands from inside its callbacks, and telling the user things.

gdb.execute has two side effects that a callback cannot afford. When its command fails, gdb 13 stops
waiting for the running program. When it succeeds, gdb runs the `commands` of the breakpoint that
was just hit, even if that stop is not yet printed.

No command is ever built from a name that came out of the process."""
import contextlib
import os
import re
import shlex
from typing import Iterator, Set

import gdb

from ..mirror import write_file

MAX_WARNINGS = 20

_said: Set[str] = set()
_is_stop_pending = False


def say(message: str) -> None:
    printable = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in message)
    gdb.write(f"jitlamp: {printable}\n", gdb.STDERR)


def say_once(message: str) -> None:
    if message not in _said and len(_said) < MAX_WARNINGS:
        _said.add(message)
        say(message + (" (no more such warnings follow)" if len(_said) == MAX_WARNINGS else ""))


def quote(path: str) -> str:
    return '"' + re.sub(r'["\\]', r"\\\g<0>", path) + '"'


@contextlib.contextmanager
def pending_stop() -> Iterator[None]:
    """For work at a stop whose breakpoint commands have yet to run."""
    global _is_stop_pending
    _is_stop_pending = True
    try:
        yield
    finally:
        _is_stop_pending = False


def _execute(command: str) -> str:
    try:
        return str(gdb.execute(command, to_string=True))
    except UnicodeDecodeError as error:  # the output holds a name that is not text
        return os.fsdecode(error.object)


def run(command: str) -> None:
    """For a command that cannot fail."""
    if not _is_stop_pending:
        _execute(command)
        return
    # An error keeps the breakpoint's commands waiting, and one outside any command keeps them.
    with contextlib.suppress(gdb.error):
        _execute(f"{command}\nif )\nend")


def ask(command: str) -> str:
    """The output of a command that cannot fail."""
    if not _is_stop_pending:
        return _execute(command)
    path = write_file(b"")
    run(f"pipe -d <jitlamp> {command} <jitlamp> cat > {shlex.quote(path)}")
    return read_and_remove(path)


def read_and_remove(path: str) -> str:
    with open(path, "rb") as file:
        text = os.fsdecode(file.read())
    os.remove(path)
    return text


def forgiving(command: str) -> str:
    """The same command, in a form that cannot fail while there is a process."""
    thread = gdb.selected_thread()
    return f"thread apply {thread.num} -q -s {command}" if thread else command
