"""The lists of runtimes that use the plain interface, with one object for each function or module.

An allocator may hand the same addresses to a new object, so a checksum serves as its revision."""
import re
import zlib
from typing import Callable, Dict, Iterable, Iterator, List, Optional, Set

from . import dwarf
from .elf import Damaged, Elf
from .embedded import Library
from .objects import DESCRIPTOR, ENTRY, MAX_LIST_ENTRIES, JitObject, Memory
from .wants import Want, source_name

DESCRIPTOR_SYMBOL = "__jit_debug_descriptor"
REGISTER_SYMBOL = "__jit_debug_register_code"

# A breakpoint may be on a function's declaration, this far above its first line of code.
DECLARATION_LINES = 100


def _walk(memory: Memory, descriptor: int, skips: Dict[int, int],
          warn: Callable[[str], None]) -> Iterator[int]:
    """`skips` maps the first entry of each stretch that is jitlamp's own to its last."""
    seen: Set[int] = set()
    try:
        entry = DESCRIPTOR.unpack(memory.read(descriptor, DESCRIPTOR.size))[3]
        while entry:
            if entry in seen or len(seen) == MAX_LIST_ENTRIES:
                raise Damaged("it does not end")
            seen.add(entry)
            after = ENTRY.unpack(memory.read(skips.get(entry, entry), ENTRY.size))[0]
            if entry not in skips:
                yield entry
            entry = after
    except Damaged as damage:
        warn(f"the rest of the JIT list at {descriptor:#x} is lost: {damage}")


class PlainLists:
    """What the lists hold. Notifications keep that current, for as long as somebody hears them."""

    def __init__(self, memory: Memory, warn: Callable[[str], None]) -> None:
        self.objects: Dict[int, JitObject] = {}  # by entry, the oldest first
        # The changes that the caller has yet to take over.
        self.added: Dict[JitObject, None] = {}
        self.freed: Set[JitObject] = set()
        self._memory = memory
        self._warn = warn

    def read(self, descriptors: Iterable[int], libraries: Iterable[Library]) -> None:
        states = [library.state() for library in libraries]
        skips = {state.first_anchor: state.last_anchor for state in states}
        entries = dict.fromkeys(entry for descriptor in descriptors for entry in reversed(
            list(_walk(self._memory, descriptor, skips, self._warn))))
        for entry in self.objects.keys() - entries.keys():
            self.remove(entry)
        for entry in entries:
            self.add(entry)

    def add(self, entry: int) -> JitObject:
        listed = JitObject(entry, *ENTRY.unpack(self._memory.read(entry, ENTRY.size))[1:])
        try:
            listed = JitObject(*listed[:3], zlib.crc32(listed.read(self._memory)))
        except Damaged:
            pass  # loading it says why
        if self.objects.get(entry) != listed:
            self.remove(entry)
            self.objects[entry] = listed
            self.added[listed] = None
            self.freed.discard(listed)
        return listed

    def remove(self, entry: int) -> Optional[JitObject]:
        listed = self.objects.pop(entry, None)
        if listed is not None:
            self.added.pop(listed, None)
            self.freed.add(listed)
        return listed


def defines(elf: Elf, name: bytes) -> bool:
    """Is there a symbol for a function of this unqualified name?"""
    pattern = re.compile(rb"(?:^|::|\.)%s(?:$|[<(@])|^_[ZR].*%d%s" % (
        re.escape(name), len(name), re.escape(name)), re.DOTALL)
    return any(pattern.search(symbol.name) or source_name(symbol.name) == name
               for symbol in elf.symbols_containing(name))


def _comes_near(elf: Elf, line: int) -> bool:
    try:
        return any(first - DECLARATION_LINES <= line <= last
                   for first, last in dwarf.line_ranges(elf.contents_named(b".debug_line")))
    except dwarf.UNREADABLE:
        return True


def mentions(elf: Elf, want: Want) -> bool:
    """Is the text among the strings of the debug info? What it stands for there, we cannot tell."""
    sections: List[bytes] = [b".debug_line", b".debug_line_str"] if want.line else [b".debug_info"]
    ends = re.compile(re.escape(want.text) + (rb"\0" if want.line else rb"[\0<(;]"))
    return (any(ends.search(elf.contents_named(name)) for name in (b".debug_str", *sections)) and
            (not want.line or _comes_near(elf, want.line)))
