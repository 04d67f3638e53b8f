"""Telling the user things."""
from typing import Set

import gdb

MAX_WARNINGS = 20

_said: Set[str] = set()


def say(message: str) -> None:
    printable = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in message)
    gdb.write(f"jitlamp: {printable}\n", gdb.STDERR)


def say_once(message: str) -> None:
    if message not in _said and len(_said) < MAX_WARNINGS:
        _said.add(message)
        say(message + (" (no more such warnings follow)" if len(_said) == MAX_WARNINGS else ""))
