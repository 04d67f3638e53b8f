"""Keeps gdb from loading a whole JIT list when it attaches or opens a core.

It would take time that grows with the square of the list, and what it loaded so we could never
unload. gdb's memory regions hide the descriptor from gdb alone; the process stays as it was."""
import os
import re
import struct
from typing import Iterable, List

import gdb

from ..objects import DESCRIPTOR
from .console import ask, run

FIRST_ENTRY_AT = 16


class Blind:
    def __init__(self) -> None:
        self._regions: List[str] = []
        self._was_strict = True
        self._had_regions = False

    def _add_region(self, descriptor: int, attributes: str) -> None:
        if not self._regions:
            self._had_regions = bool(re.search(r"^\d", ask("info mem"), re.MULTILINE))
            self._was_strict = bool(gdb.parameter("mem inaccessible-by-default"))
        run(f"mem {descriptor} {descriptor + DESCRIPTOR.size} {attributes}")
        self._regions += re.findall(rf"^(\d+) +y\s+0x0*{descriptor:x} ", ask("info mem"),
                                    re.MULTILINE)
        run("set mem inaccessible-by-default off")

    def lower_in_process(self, descriptors: Iterable[int]) -> None:
        """gdb caches an empty list, which stands in the stopped process only for that one read."""
        inferior = gdb.selected_inferior()
        memory = os.open(f"/proc/{inferior.pid}/mem", os.O_RDWR)
        try:
            for descriptor in descriptors:
                self._add_region(descriptor, "rw cache")
                first = os.pread(memory, 8, descriptor + FIRST_ENTRY_AT)
                try:
                    os.pwrite(memory, struct.pack("<Q", 0), descriptor + FIRST_ENTRY_AT)
                    inferior.read_memory(descriptor, DESCRIPTOR.size)
                finally:
                    os.pwrite(memory, first, descriptor + FIRST_ENTRY_AT)
        finally:
            os.close(memory)

    def lower_in_core(self, descriptors: Iterable[int]) -> None:
        """gdb's read fails, and it prints one line about that."""
        for descriptor in descriptors:
            self._add_region(descriptor, "wo")

    def lift(self) -> None:
        if not self._regions:
            return
        run(f"delete mem {' '.join(self._regions)}" if self._had_regions else "mem auto")
        run(f"set mem inaccessible-by-default {'on' if self._was_strict else 'off'}")
        self._regions = []
