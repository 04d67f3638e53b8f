"""Sections and symbols of a 64-bit little-endian ELF file, wherever its bytes are."""
import functools
import operator
import struct
from typing import Callable, Dict, Iterator, List, NamedTuple, Optional, Tuple

Reader = Callable[[int, int], bytes]  # offset, length

ET_REL = 1
ET_DYN = 3
EM_X86_64 = 62
EM_AARCH64 = 183
SHT_PROGBITS = 1
SHT_SYMTAB = 2
SHT_STRTAB = 3
SHT_RELA = 4
SHT_NOBITS = 8
SHT_REL = 9
SHT_DYNSYM = 11
SHF_ALLOC = 2
SHF_ALLOC_EXECINSTR = 6
SHN_XINDEX = 0xffff
STT_FUNC = 2

MAGIC = b"\x7fELF\2\1"
SECTION = struct.Struct("<IIQQQQIIQQ")
SYMBOL = struct.Struct("<IBBHQQ")  # name, type and binding, visibility, section, value, size
RELOCATION = struct.Struct("<QIIq")  # offset, type, symbol, addend
_HEADER = struct.Struct("<6s10xHH20xQ10xHHH")
_NAME_OFFSET = operator.itemgetter(0)


class Damaged(Exception):
    """The message names what is wrong."""


class Section(NamedTuple):
    name_offset: int
    type: int
    flags: int
    address: int
    offset: int
    size: int
    link: int
    info: int
    alignment: int
    entry_size: int


class Symbol(NamedTuple):
    name: bytes
    value: int


class Elf:
    def __init__(self, read: Reader, size: int) -> None:
        self._read = read
        self._size = size
        magic, kind, machine, table, entry_size, count, names = _HEADER.unpack(
            self._bytes(0, _HEADER.size))
        if magic != MAGIC:
            raise Damaged("it is not a 64-bit little-endian ELF file")
        if not table or entry_size != SECTION.size:
            raise Damaged("it has no section table")
        if not count or names == SHN_XINDEX:  # the real numbers did not fit
            first = Section(*SECTION.unpack(self._bytes(table, SECTION.size)))
            count, names = count or first.size, first.link if names == SHN_XINDEX else names
        self.is_relocatable: bool = kind == ET_REL
        self.machine: int = machine
        self.sections = list(map(Section._make,
                                 SECTION.iter_unpack(self._bytes(table, count * SECTION.size))))
        self._names_index: int = names

    @classmethod
    def of_bytes(cls, data: bytes) -> "Elf":
        return cls(lambda offset, length: data[offset:offset + length], len(data))

    def _bytes(self, offset: int, length: int) -> bytes:
        if offset + length > self._size:
            raise Damaged(f"it needs {length} bytes at offset {offset}, and has {self._size}")
        return self._read(offset, length)

    def contents(self, index: int) -> bytes:
        if index >= len(self.sections):
            raise Damaged(f"it has no section {index}")
        section = self.sections[index]
        return b"" if section.type == SHT_NOBITS else self._bytes(section.offset, section.size)

    @functools.cached_property
    def names(self) -> Tuple[bytes, ...]:
        """Of each section."""
        return _names(self.contents(self._names_index), tuple(map(_NAME_OFFSET, self.sections)))

    def find(self, name: bytes) -> Optional[int]:
        return self.names.index(name) if name in self.names else None

    @functools.cached_property
    def relocation_sections(self) -> Dict[int, int]:
        """By the section that each applies to. Only a relocatable file's are still to be done."""
        sections = enumerate(self.sections if self.is_relocatable else ())
        return {section.info: index for index, section in sections
                if section.type in (SHT_RELA, SHT_REL)}

    def relocations(self, index: int) -> Iterator[Tuple[int, ...]]:
        table = self.relocation_sections.get(index)
        if table is not None and self.sections[table].type != SHT_RELA:
            raise Damaged("its relocations have no addends")
        return RELOCATION.iter_unpack(b"" if table is None else
                                      self.table(table, RELOCATION.size))

    def table(self, index: int, row_size: int) -> bytes:
        """A section's whole rows."""
        data = self.contents(index)
        return data[:len(data) - len(data) % row_size]

    def contents_named(self, name: bytes) -> bytes:
        index = self.find(name)
        return b"" if index is None else self.contents(index)

    def code_sections(self) -> List[Section]:
        return [section for section in self.sections if section.size and
                section.flags & SHF_ALLOC_EXECINSTR == SHF_ALLOC_EXECINSTR]

    def first_function(self, code: Section) -> int:
        """The lowest address of a function in that section, or else the section's own."""
        index, base = self.sections.index(code), code.address if self.is_relocatable else 0
        return min((base + value for table, section in enumerate(self.sections)
                    if section.type == SHT_SYMTAB
                    for _, info, _, where, value, _ in SYMBOL.iter_unpack(
                        self.table(table, SYMBOL.size))
                    if where == index and info & 0xf == STT_FUNC), default=code.address)

    def symbols_containing(self, part: bytes) -> Iterator[Symbol]:
        """The defined symbols with `part` in their names."""
        for index, section in enumerate(self.sections):
            if section.type not in (SHT_SYMTAB, SHT_DYNSYM):
                continue
            strings = self.contents(section.link)
            offsets = set(_names_containing(strings, part))
            table = self.table(index, SYMBOL.size) if offsets else b""
            for name, _, _, where, value, _ in SYMBOL.iter_unpack(table):
                if name in offsets and where:
                    yield Symbol(string_at(strings, name), value)


def string_at(strings: bytes, offset: int) -> bytes:
    return strings[offset:strings.find(b"\0", offset)]


@functools.lru_cache(maxsize=16)  # most of a runtime's objects have the same
def _names(strings: bytes, offsets: Tuple[int, ...]) -> Tuple[bytes, ...]:
    return tuple(string_at(strings, offset) for offset in offsets)


def _names_containing(strings: bytes, part: bytes) -> Iterator[int]:
    """A name may start anywhere in another, since writers share their tails."""
    covered = 0
    found = strings.find(part)
    while found >= 0:
        yield from range(max(covered, strings.rfind(b"\0", covered, found)), found + 1)
        covered = found + 1
        found = strings.find(part, covered)
