"""Writes a small ELF file for a debugger to load. Every address in it is absolute."""
import struct
from typing import List, NamedTuple, Sequence

from .elf import ET_DYN, MAGIC, SECTION, SHT_NOBITS, SHT_PROGBITS, SHT_STRTAB

_HEADER = struct.Struct("<6sB9xHHIQQQIHHHHHH")
_SEGMENT = struct.Struct("<IIQQQQQQ")
_PT_LOAD = 1


class NewSection(NamedTuple):
    name: bytes
    contents: bytes = b""
    type: int = SHT_PROGBITS
    flags: int = 0
    address: int = 0
    size: int = 0  # of one with no contents
    link: int = 0
    info: int = 0
    entry_size: int = 0
    load_address: int = 0  # if it is not 0, the section has a segment that gives it


def write_elf(machine: int, sections: Sequence[NewSection]) -> bytes:
    """The sections are numbered from 1."""
    names = bytearray(b"\0")
    name_offsets = {}
    for name in dict.fromkeys([*(section.name for section in sections), b".shstrtab"]):
        name_offsets[name] = len(names)
        names += name + b"\0"
    segment_count = sum(section.load_address != 0 for section in sections)
    offset = _HEADER.size + segment_count * _SEGMENT.size
    segments: List[bytes] = []
    contents: List[bytes] = []
    table = [bytes(SECTION.size)]
    for section in *sections, NewSection(b".shstrtab", bytes(names), SHT_STRTAB):
        size = section.size if section.type == SHT_NOBITS else len(section.contents)
        table.append(SECTION.pack(name_offsets[section.name], section.type, section.flags,
                                  section.address, offset, size, section.link, section.info, 1,
                                  section.entry_size))
        if section.load_address:
            segments.append(_SEGMENT.pack(_PT_LOAD, 0, offset, section.address,
                                          section.load_address, size, size, 1))
        contents.append(section.contents + bytes(-len(section.contents) % 8))
        offset += len(contents[-1])
    header = _HEADER.pack(MAGIC, 1, ET_DYN, machine, 1, 0, _HEADER.size if segments else 0, offset,
                          0, _HEADER.size, _SEGMENT.size, segment_count, SECTION.size, len(table),
                          len(table) - 1)
    return b"".join([header, *segments, *contents, *table])
