"""Tells whether the code that an object describes is in its place yet.

Some runtimes, Julia for one, announce an object first and copy its code afterwards. A breakpoint
that was set in between would be overwritten, and gdb would later put back the byte that it had
saved from the empty memory."""
import re
from typing import Container, Dict, NamedTuple, Optional

from .elf import Damaged, Elf, Section
from .objects import Memory, Spans

# No function begins with a word of either: the memory is new, or was filled with traps.
_BLANKS = (bytes(4), b"\xcc" * 4)
# A linker fills in up to 8 bytes, and may change the instruction's first 3.
_BEFORE_RELOCATION, _IN_RELOCATION = 3, 8


class Absence(NamedTuple):
    """The bytes that have yet to change, by address, with what each holds now."""
    waiting: Dict[int, int]
    is_certain: bool  # if not, there is other code, or the object does not show the real bytes
    needs_all: bool  # if not, the object has no bytes to compare, and one change is the sign

    def first_waiting(self, memory: Memory, hidden: Container[int]) -> Optional[int]:
        """None once the code has come. A debugger shows no change at the addresses in `hidden`."""
        changes = ((address, _read(memory, address, 1)[0] != byte)
                   for address, byte in self.waiting.items() if address not in hidden)
        if self.needs_all:
            return next((address for address, has_changed in changes if not has_changed), None)
        return None if any(has_changed for _, has_changed in changes) else min(self.waiting)


def _read(memory: Memory, address: int, length: int) -> bytes:
    try:
        return memory.read(address, length)
    except Damaged:
        return bytes(length)  # it is not mapped yet


def may_be_absent(memory: Memory, spans: Spans) -> bool:
    """A quick look, which notices only blank memory."""
    return any(_read(memory, start, 4) in _BLANKS for start, _ in spans.spans)


def _expected(elf: Elf, section: Section) -> bytearray:
    """With zeros where the object cannot say."""
    index = elf.sections.index(section)
    code = bytearray(elf.contents(index))
    for offset, *_ in elf.relocations(index):
        unknown = slice(max(offset - _BEFORE_RELOCATION, 0), offset + _IN_RELOCATION)
        code[unknown] = bytes(len(code[unknown]))
    return code


def find_absence(memory: Memory, elf: Elf) -> Optional[Absence]:
    """None if the code is in place."""
    for section in elf.code_sections():
        if not section.address:
            continue
        entry = elf.first_function(section)
        first = _read(memory, entry, min(section.size, 4))
        expected = _expected(elf, section)
        known = len(expected) - expected.count(0)
        if not known and first in _BLANKS:
            return Absence(dict(enumerate(first, entry)), is_certain=True, needs_all=False)
        actual = _read(memory, section.address, len(expected))
        differing = {section.address + at: actual[at] for run in re.finditer(rb"[^\0]+", expected)
                     if actual[run.start():run.end()] != run.group()
                     for at in range(*run.span()) if actual[at] != expected[at]}
        if differing and (first in _BLANKS or 2 * len(differing) > known):
            return Absence(differing, is_certain=first in _BLANKS, needs_all=True)
    return None
