"""The lists of runtimes that use the plain interface, with one object for each function or module.

Nothing tells us what changed while the process ran, and an allocator may hand the same addresses to
a new object. So what we remember of an object is a hint, checked before it is used."""
import bisect
import re
from typing import Callable, Dict, Iterable, Iterator, List, Optional, Set, Tuple

from .elf import Damaged, Elf
from .objects import DESCRIPTOR, ENTRY, MAX_LIST_ENTRIES, JitObject, Memory, Spans
from .wants import Want

DESCRIPTOR_SYMBOL = "__jit_debug_descriptor"
REGISTER_SYMBOL = "__jit_debug_register_code"


def read_entry(memory: Memory, entry: int) -> JitObject:
    _, address, size = ENTRY.unpack(memory.read(entry, ENTRY.size))
    return JitObject(entry, address, size)


def walk(memory: Memory, descriptor: int, skips: Dict[int, int],
         warn: Callable[[str], None]) -> Iterator[JitObject]:
    """`skips` maps the first entry of each stretch that is jitlamp's own to its last."""
    seen: Set[int] = set()
    try:
        entry = DESCRIPTOR.unpack(memory.read(descriptor, DESCRIPTOR.size))[3]
        while entry:
            if entry in seen or len(seen) == MAX_LIST_ENTRIES:
                raise Damaged("it does not end")
            seen.add(entry)
            after, address, size = ENTRY.unpack(memory.read(skips.get(entry, entry), ENTRY.size))
            if entry not in skips:
                yield JitObject(entry, address, size)
            entry = after
    except Damaged as damage:
        warn(f"the rest of the JIT list at {descriptor:#x} is lost: {damage}")


def defines(elf: Elf, name: bytes) -> bool:
    """Is there a symbol for a function of this unqualified name?"""
    pattern = re.compile(rb"(?:^|::|\.)%s(?:$|[<(@])|^_[ZR].*%d%s" % (
        re.escape(name), len(name), re.escape(name)), re.DOTALL)
    return any(pattern.search(symbol.name) for symbol in elf.symbols_containing(name))


def mentions(elf: Elf, want: Want) -> bool:
    """Is the text among the strings of the debug info? What it stands for there, we cannot tell."""
    sections = (b".debug_line", b".debug_line_str") if want.line else (b".debug_info",)
    ends = re.compile(re.escape(want.text) + (rb"\0" if want.line else rb"[\0<(;]"))
    return any(ends.search(elf.contents_named(name)) for name in (b".debug_str", *sections))


class AddressIndex:
    """Finds the object for an address, and reads no section table until it is asked."""

    def __init__(self, memory: Memory, skip: Callable[[JitObject, Damaged], None]) -> None:
        self._memory = memory
        self._skip = skip
        self._hints: Dict[JitObject, Spans] = {}
        self._objects: List[JitObject] = []
        self._table: Optional[List[Tuple[int, int, JitObject]]] = None
        self._hints_are_fresh = True

    def update(self, objects: Iterable[JitObject]) -> None:
        self._objects = list(objects)
        self._table = None
        self._hints_are_fresh = not self._hints

    def _read(self, listed: JitObject) -> Spans:
        try:
            return listed.read_spans(self._memory)
        except Damaged as damage:
            self._skip(listed, damage)
            return Spans([])

    def guess(self, address: int) -> Optional[JitObject]:
        if self._table is None:
            self._hints = {listed: self._hints.get(listed) or self._read(listed)
                           for listed in self._objects}
            self._table = sorted((start, end, listed) for listed, spans in self._hints.items()
                                 for start, end in spans.spans)
        index = bisect.bisect_left(self._table, (address + 1,)) - 1
        return self._table[index][2] if index >= 0 and address < self._table[index][1] else None

    def find(self, address: int) -> Optional[JitObject]:
        found = self.guess(address)
        if self._hints_are_fresh or found and self._read(found).overlaps(address, address + 1):
            return found
        self._hints = {}
        self.update(self._objects)
        return self.guess(address)
