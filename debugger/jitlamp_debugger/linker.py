"""Links many of a runtime's objects into one file.

gdb's cost for each file that it loads grows with the files that it has. With a thousand objects to
a file it can afford to have them all, and so answers any question as if it had loaded each itself.

Debug sections are laid end to end, and the offsets between them are adjusted: by the object's
relocations if it has them, and otherwise by a walk of its entries. Code and data stay where the
runtime put them, so their sections need no contents."""
import functools
import struct
from typing import Dict, List, NamedTuple, Tuple

from . import dwarf
from .elf import (EM_AARCH64, EM_X86_64, SHF_ALLOC, SHT_NOBITS, SHT_STRTAB, SHT_SYMTAB, STT_FUNC,
                  SYMBOL, Damaged, Elf, string_at)
from .elf_writer import NewSection, write_elf
from .frames import Frames
from .wants import source_name

# A file is linked again when one of its objects is freed, and these bound that work.
MOST_OBJECTS = 1024
MOST_BYTES = 16 << 20
MOST_SECTIONS = 8192  # gdb keeps a section's index in a short
MOST_WALKED_BYTES = 64 << 10  # a larger object is quicker to load alone than to walk
PADDING_BYTES = 15

_WALKED = {b".debug_" + name for name in
           b"info abbrev str line ranges rnglists loc loclists".split()}
_RELOCATED = _WALKED | {b".debug_" + name for name in
                        b"line_str str_offsets addr frame macinfo macro".split()}
_INDEXES = {b".debug_" + name for name in
            b"aranges names pubnames pubtypes gnu_pubnames gnu_pubtypes".split()}  # gdb needs none
_SHF_TLS_OR_COMPRESSED = 0xc00
_STT_SECTION, _STT_FILE = 3, 4

_U64 = struct.Struct("<Q")
# By machine and type: the field, and whether it counts from its own address.
_RELOCATIONS = {EM_X86_64: {1: (_U64, False), 10: (dwarf.U32, False), 11: (dwarf.U32, False),
                            2: (dwarf.U32, True), 24: (_U64, True)},
                EM_AARCH64: {257: (_U64, False), 258: (dwarf.U32, False), 260: (_U64, True),
                             261: (dwarf.U32, True)}}

Extent = Tuple[int, int, bytes, int]  # a section of code or data: start, end, name, flags


class _Symbol(NamedTuple):
    name: int
    info: int
    extent: Extent
    value: int
    size: int


class _Input:
    """One object, given the offset of each debug section in the output."""

    def __init__(self, elf: Elf, bases: Dict[bytes, int]) -> None:
        self._elf = elf
        index = next((index for index, section in enumerate(elf.sections)
                      if section.type == SHT_SYMTAB), None)
        self.strings = b"" if index is None else elf.contents(elf.sections[index].link)
        self._table = [] if index is None else list(
            SYMBOL.iter_unpack(elf.table(index, SYMBOL.size)))
        sections = enumerate(zip(elf.names, elf.sections) if elf.is_relocatable else ())
        starts = {index: bases.get(name, section.address) for index, (name, section) in sections}
        self._values = [starts.get(where, 0) + value for _, _, _, where, value, _ in self._table]

    def relocated(self, index: int) -> bytearray:
        contents = bytearray(self._elf.contents(index))
        if index not in self._elf.relocation_sections:
            return contents
        kinds, address = _RELOCATIONS[self._elf.machine], self._elf.sections[index].address
        for offset, kind, symbol, addend in self._elf.relocations(index):
            field, is_relative = kinds[kind]
            value = self._values[symbol] + addend - (address + offset if is_relative else 0)
            # One that does not fit is cut short, as it would be by gdb.
            field.pack_into(contents, offset, value % (1 << 8 * field.size))
        return contents

    def extents_and_symbols(self) -> Tuple[List[Extent], List[_Symbol]]:
        """Sections of data count only if they have symbols."""
        extents: Dict[int, Extent] = {
            index: (section.address, section.address + section.size, name, section.flags & 7)
            for index, (name, section) in enumerate(zip(self._elf.names, self._elf.sections))
            if section.flags & SHF_ALLOC and section.size}
        symbols = [_Symbol(name, info, extents[where], value, size)
                   for (name, info, _, where, _, size), value in zip(self._table, self._values)
                   if name and where in extents and info & 0xf not in (_STT_SECTION, _STT_FILE)]
        kept = {extent for extent in extents.values() if extent[3] & 4}
        kept.update(symbol.extent for symbol in symbols)
        if not all(start for start, *_ in kept):
            raise ValueError("gdb has to choose an address for a section")
        return list(kept), symbols


class Linker:
    def __init__(self) -> None:
        self._machine = 0
        self._count = 0
        self._bytes = 0
        self._debug: Dict[bytes, bytearray] = {}
        self._abbreviations: Dict[bytes, int] = {}  # the offset of each different table
        self._frames = Frames()
        self._extents: List[Extent] = []
        self._symbols: List[_Symbol] = []
        self._strings = bytearray(b"\0")

    def is_full(self) -> bool:
        return (self._count >= MOST_OBJECTS or self._bytes >= MOST_BYTES or
                len(self._extents) >= MOST_SECTIONS)

    def add(self, data: bytes, elf: Elf) -> bool:
        """False, with nothing added, if the object has something that is not understood here. A
        debugger may still be able to read it."""
        try:
            self._add(data, elf)
        except (Damaged, *dwarf.UNREADABLE):
            return False
        return True

    def _add(self, data: bytes, elf: Elf) -> None:
        indexes, is_walked = _debug_sections(elf)
        if (data[6] != 1 or self._machine not in (0, elf.machine) or
                len(elf.sections) > MOST_SECTIONS or is_walked and len(data) > MOST_WALKED_BYTES):
            raise ValueError("it is of another kind, or too large")
        abbreviations = elf.contents_named(b".debug_abbrev")
        bases = {name: len(self._debug.get(name, b"")) for name in indexes}
        if abbreviations in self._abbreviations:
            bases[b".debug_abbrev"] = self._abbreviations[abbreviations]
            indexes.pop(b".debug_abbrev", None)
        source = _Input(elf, bases)
        debug = {name: source.relocated(index) for name, index in indexes.items()}
        info = debug.get(b".debug_info", bytearray())
        if is_walked:
            dwarf.shift_offsets(info, abbreviations, bases)
        else:
            list(dwarf.units(info))  # one that ran over its end would spoil the next object's
        extents, symbols = source.extents_and_symbols()
        frames, text = elf.find(b".eh_frame"), elf.find(b".text")
        if frames is not None:  # the last step that can fail
            self._frames.add(bytes(source.relocated(frames)), elf.sections[frames].address,
                             0 if text is None else elf.sections[text].address)

        if b".debug_abbrev" in debug:
            self._abbreviations[abbreviations] = bases[b".debug_abbrev"]
            debug[b".debug_abbrev"].append(0)  # some runtimes leave the table unterminated
        for name, contents in debug.items():
            self._debug.setdefault(name, bytearray()).extend(contents)
        self._add_symbols(symbols, source.strings)
        self._extents += extents
        self._machine = elf.machine
        self._count += 1
        self._bytes += len(data)

    def _add_symbols(self, symbols: List[_Symbol], strings: bytes) -> None:
        for name, info, extent, value, size in symbols:
            text = string_at(strings, name)
            self._symbols.append(_Symbol(len(self._strings), info, extent, value, size))
            self._strings += text + b"\0"
            alias = source_name(text)
            if alias:  # it is local, so gdb names an address by the global symbol
                self._symbols.append(_Symbol(len(self._strings), STT_FUNC, extent, value, size))
                self._strings += alias + b"\0"

    def write(self) -> bytes:
        sections: List[NewSection] = []
        numbers: Dict[Extent, int] = {}
        for extent in sorted(self._extents):
            start, end, name, flags = extent
            last = sections[-1] if sections else NewSection(b"")
            if ((name, flags) == (last.name, last.flags) and
                    0 <= start - last.address - last.size <= PADDING_BYTES):
                sections[-1] = last._replace(size=end - last.address)
            else:
                sections.append(NewSection(name, b"", SHT_NOBITS, flags, start, end - start))
            numbers[extent] = len(sections)
        symbols = sorted(self._symbols, key=lambda symbol: symbol.info >> 4 != 0)  # locals first
        table = b"".join([bytes(SYMBOL.size), *(SYMBOL.pack(name, info, 0, numbers[extent], *rest)
                                                for name, info, extent, *rest in symbols)])
        sections.append(NewSection(b".strtab", bytes(self._strings), SHT_STRTAB))
        sections.append(NewSection(b".symtab", table, SHT_SYMTAB, link=len(sections),
                                   info=1 + sum(symbol.info >> 4 == 0 for symbol in symbols),
                                   entry_size=SYMBOL.size))
        sections.append(NewSection(b".eh_frame", bytes(self._frames.data + bytes(4))))
        sections += (NewSection(name, bytes(contents)) for name, contents in self._debug.items())
        return write_elf(self._machine, sections)


@functools.lru_cache(maxsize=16)
def _debug_indexes(names: Tuple[bytes, ...]) -> Dict[bytes, int]:
    indexes = {name: index for index, name in enumerate(names)
               if name.startswith((b".debug_", b".zdebug_", b".gnu_debug")) and
               name not in _INDEXES}
    if any(names.count(name) > 1 for name in (*indexes, b".eh_frame")):
        raise ValueError("a section is repeated")
    return indexes


def _debug_sections(elf: Elf) -> Tuple[Dict[bytes, int], bool]:
    """Their indexes by name, and whether the offsets in them have no relocations."""
    if any([section.flags & _SHF_TLS_OR_COMPRESSED for section in elf.sections]):
        raise ValueError("a section is thread-local or compressed")
    indexes = dict(_debug_indexes(elf.names))
    # A unit's first relocation is for the offset of its abbreviations, at 6 or at 8.
    offsets = (offset for offset, *_ in elf.relocations(indexes.get(b".debug_info", 0)))
    is_walked = not any(offset <= 8 for offset in offsets)
    if indexes.keys() - (_WALKED if is_walked else _RELOCATED):
        raise ValueError("a debug section is unknown")
    return indexes, is_walked
