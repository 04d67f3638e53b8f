"""Loads the objects that the threads' frames are in, as gdb unwinds into them."""
import array
from typing import Optional, Set

import gdb

from ..elf import Damaged
from ..mirror import Mirror
from ..objects import JitObject
from ..plain import AddressIndex

# Each load starts the unwinding again. After a few in one stack, the return addresses above are
# guessed from its bytes, so a deep stack of different functions is not unwound once for each.
LOADS_BEFORE_GUESSING = 4
PAGES_TO_GUESS_FROM = 16
PAGE = 4096


def is_known(frame: gdb.Frame, address: int) -> bool:
    try:
        return gdb.solib_name(address) is not None or frame.name() is not None
    except UnicodeDecodeError:
        return True


class Stacks:
    def __init__(self, mirror: Mirror, index: AddressIndex) -> None:
        self._mirror = mirror
        self._index = index
        self.in_use: Set[Optional[JitObject]] = set()

    def load_all(self) -> None:
        self.in_use = set()
        for thread in gdb.selected_inferior().threads():
            if thread.is_stopped():
                thread.switch()
                loads = 0
                while self._load_next(guesses=loads >= LOADS_BEFORE_GUESSING):
                    loads += 1

    def _load_next(self, guesses: bool) -> bool:
        seen: Set[int] = set()
        try:
            frame = gdb.newest_frame()
            while frame is not None:
                address = frame.pc()
                if address not in seen and self._load_frame(frame, address, guesses):
                    return True
                seen.add(address)
                frame = frame.older()
        except gdb.error:
            pass  # gdb's own backtrace ends here too
        return False

    def _load_frame(self, frame: gdb.Frame, address: int, guesses: bool) -> bool:
        if not address or gdb.solib_name(address) is not None:  # a new thread returns to 0
            return False
        newer = frame.newer()
        if newer is not None and newer.type() not in (gdb.SIGTRAMP_FRAME, gdb.DUMMY_FRAME,
                                                      gdb.INLINE_FRAME):
            address -= 1  # a call may be its function's last instruction
        found = self._mirror.covering(address)
        if found is None and not is_known(frame, address):
            found = self._index.find(address)
        self.in_use.add(found)
        if found is None or found in self._mirror.copies:
            return False
        stack = int(frame.read_register("sp"))
        if not self._mirror.load(found):
            return False
        if guesses:
            self._load_guesses(stack - stack % 8)
        return True

    def _load_guesses(self, stack: int) -> None:
        words = array.array("Q")
        try:
            for _ in range(PAGES_TO_GUESS_FROM):
                length = PAGE - stack % PAGE
                words.frombytes(self._mirror.memory.read(stack, length))
                stack += length
        except Damaged:
            pass  # the top of the stack
        for found in {self._index.guess(word - 1) for word in set(words)}:
            if found is not None:
                self._mirror.load(found)
