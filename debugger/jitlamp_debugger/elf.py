"""Sections and symbols of a 64-bit little-endian ELF file, wherever its bytes are."""
import struct
from typing import Callable, Iterator, List, NamedTuple, Optional

Reader = Callable[[int, int], bytes]  # offset, length

SHT_SYMTAB = 2
SHT_NOBITS = 8
SHT_DYNSYM = 11
SHF_ALLOC_EXECINSTR = 6
SHN_XINDEX = 0xffff

_HEADER = struct.Struct("<6s34xQ10xHHH")
_SECTION = struct.Struct("<IIQQQQI20x")
_SYMBOL = struct.Struct("<I2xHQ8x")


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


class Symbol(NamedTuple):
    name: bytes
    value: int


class Elf:
    def __init__(self, read: Reader, size: int) -> None:
        self._read = read
        self._size = size
        magic, table, entry_size, count, names = _HEADER.unpack(self._bytes(0, _HEADER.size))
        if magic != b"\x7fELF\2\1":
            raise Damaged("it is not a 64-bit little-endian ELF file")
        if not table or entry_size != _SECTION.size:
            raise Damaged("it has no section table")
        if not count or names == SHN_XINDEX:  # the real numbers did not fit
            first = Section(*_SECTION.unpack(self._bytes(table, _SECTION.size)))
            count, names = count or first.size, first.link if names == SHN_XINDEX else names
        self.sections = [Section(*fields) for fields in
                         _SECTION.iter_unpack(self._bytes(table, count * _SECTION.size))]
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

    def find(self, name: bytes) -> Optional[int]:
        names = self.contents(self._names_index)
        for index, section in enumerate(self.sections):
            if names.startswith(name + b"\0", section.name_offset):
                return index
        return None

    def contents_named(self, name: bytes) -> bytes:
        index = self.find(name)
        return b"" if index is None else self.contents(index)

    def code_sections(self) -> List[Section]:
        return [section for section in self.sections if section.size and
                section.flags & SHF_ALLOC_EXECINSTR == SHF_ALLOC_EXECINSTR]

    def symbols_containing(self, part: bytes) -> Iterator[Symbol]:
        """The defined symbols with `part` in their names."""
        for index, section in enumerate(self.sections):
            if section.type not in (SHT_SYMTAB, SHT_DYNSYM):
                continue
            strings = self.contents(section.link)
            offsets = set(_names_containing(strings, part))
            table = self.contents(index) if offsets else b""
            for name, where, value in _SYMBOL.iter_unpack(
                    table[:len(table) - len(table) % _SYMBOL.size]):
                if name in offsets and where:
                    yield Symbol(strings[name:strings.find(b"\0", name)], value)


def _names_containing(strings: bytes, part: bytes) -> Iterator[int]:
    """A name may start anywhere in another, since writers share their tails."""
    covered = 0
    found = strings.find(part)
    while found >= 0:
        yield from range(max(covered, strings.rfind(b"\0", covered, found)), found + 1)
        covered = found + 1
        found = strings.find(part, covered)
