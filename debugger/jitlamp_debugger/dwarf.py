"""The little of DWARF that the extensions look into. Its meaning is left to the debugger.

These functions raise one of UNREADABLE for what they do not understand, or what is cut short."""
import functools
import struct
from typing import Dict, Iterator, List, Mapping, Tuple, Union

Bytes = Union[bytes, bytearray]

UNREADABLE = (ValueError, LookupError, ArithmeticError, struct.error)
U32 = struct.Struct("<I")

# How to pass an attribute: its size if that is fixed, or one of these.
_LEB, _STRING, _BLOCK, _BLOCK1, _BLOCK2, _BLOCK4 = range(-6, 0)
_FORMS = {0x01: 8, 0x03: _BLOCK2, 0x04: _BLOCK4, 0x05: 2, 0x06: 4, 0x07: 8, 0x08: _STRING,
          0x09: _BLOCK, 0x0a: _BLOCK1, 0x0b: 1, 0x0c: 1, 0x0d: _LEB, 0x0e: 4, 0x0f: _LEB, 0x11: 1,
          0x12: 2, 0x13: 4, 0x14: 8, 0x15: _LEB, 0x17: 4, 0x18: _BLOCK, 0x19: 0, 0x1e: 16, 0x21: 0}
_BLOCK_LENGTHS = {_BLOCK1: 1, _BLOCK2: 2, _BLOCK4: 4}
_FORM_DATA4, _FORM_STRP, _FORM_SEC_OFFSET, _FORM_IMPLICIT_CONST = 0x06, 0x0e, 0x17, 0x21
_AT_LOCATION, _AT_STMT_LIST, _AT_FRAME_BASE, _AT_RANGES = 0x02, 0x10, 0x40, 0x55

Step = Tuple[int, bytes]  # how to pass an attribute, and the section that it points into, if any


def uleb(data: Bytes, at: int) -> Tuple[int, int]:
    """The value, and the offset after it."""
    value = shift = 0
    while data[at] & 0x80:
        value |= (data[at] & 0x7f) << shift
        shift += 7
        at += 1
    return value | data[at] << shift, at + 1


def sleb(data: Bytes, at: int) -> Tuple[int, int]:
    value, end = uleb(data, at)
    return value - ((data[end - 1] >> 6 & 1) << 7 * (end - at)), end


def units(data: Bytes) -> Iterator[Tuple[int, int, int]]:
    """The version of each unit in a section, the offset after that field, and the unit's end."""
    at = 0
    while at < len(data):
        length, version = struct.unpack_from("<IH", data, at)
        if not 2 <= version <= 5 or at + 4 + length > len(data):
            raise ValueError("the unit is damaged, or in the 64-bit format")
        yield version, at + 6, at + 4 + length
        at += 4 + length


def _target(attribute: int, form: int, version: int) -> bytes:
    if form == _FORM_STRP:
        return b".debug_str"
    if attribute == _AT_STMT_LIST and form in (_FORM_SEC_OFFSET, _FORM_DATA4):
        return b".debug_line"
    # Before version 4, an offset has the form of a plain number.
    if form != _FORM_SEC_OFFSET and (form != _FORM_DATA4 or version >= 4):
        return b""
    if attribute == _AT_RANGES:
        return b".debug_rnglists" if version == 5 else b".debug_ranges"
    if attribute in (_AT_LOCATION, _AT_FRAME_BASE):
        return b".debug_loclists" if version == 5 else b".debug_loc"
    if form == _FORM_SEC_OFFSET:
        raise ValueError(f"attribute {attribute:#x} points into an unknown section")
    return b""


@functools.lru_cache(maxsize=64)  # a runtime gives most of its objects the same table
def _abbreviations(table: bytes, at: int, version: int) -> Dict[int, List[Step]]:
    found: Dict[int, List[Step]] = {0: []}
    while at < len(table) and table[at]:
        code, at = uleb(table, at)
        at = uleb(table, at)[1] + 1  # the tag, and whether it has children
        steps = found[code] = []
        while table[at]:
            attribute, at = uleb(table, at)
            form, at = uleb(table, at)
            if form == _FORM_IMPLICIT_CONST:
                at = uleb(table, at)[1]
            if form not in _FORMS:
                raise ValueError(f"form {form:#x} is unknown")
            steps.append((_FORMS[form], _target(attribute, form, version)))
        at += 2
    return found


def _pass_variable(info: bytearray, at: int, how: int) -> int:
    if how == _STRING:
        return info.index(0, at) + 1
    if how in _BLOCK_LENGTHS:
        size = _BLOCK_LENGTHS[how]
        return at + size + int.from_bytes(info[at:at + size], "little")
    length, at = uleb(info, at)
    return at + length if how == _BLOCK else at


def shift_offsets(info: bytearray, abbreviations: bytes, bases: Mapping[bytes, int]) -> None:
    """For a .debug_info with no relocations: adds to each offset into another section the offset
    that `bases` gives that section."""
    for version, at, end in units(info):
        if version == 5 and info[at] != 1 or info[at + (1 if version == 5 else 4)] != 8:
            raise ValueError("it is not an ordinary unit with 64-bit addresses")
        at += 2 if version == 5 else 0
        table, = U32.unpack_from(info, at)
        U32.pack_into(info, at, table + bases[b".debug_abbrev"])
        at += 4 if version == 5 else 5
        steps = _abbreviations(abbreviations, table, version)
        while at < end:
            code, at = uleb(info, at)
            for how, target in steps[code]:
                if target:
                    U32.pack_into(info, at, U32.unpack_from(info, at)[0] + bases[target])
                at = at + how if how >= 0 else _pass_variable(info, at, how)


def _rows(table: bytes, version: int, at: int, end: int) -> Iterator[Tuple[int, int]]:
    """The file's number and the line of each row."""
    at += 2 if version == 5 else 0
    program = at + 4 + U32.unpack_from(table, at)[0]
    at += 7 if version >= 4 else 6
    line_base, line_range, opcode_base = struct.unpack_from("<bBB", table, at)
    operand_counts, at = table[at + 2:at + 2 + opcode_base], program
    file = line = 1
    while at < end:
        opcode = table[at]
        at += 1
        if opcode >= opcode_base:
            line += line_base + (opcode - opcode_base) % line_range
            yield file, line
        elif opcode == 0:
            length, at = uleb(table, at)
            if table[at] == 1:  # DW_LNE_end_sequence
                file = line = 1
            at += length
        elif opcode == 1:  # DW_LNS_copy
            yield file, line
        elif opcode == 3:  # DW_LNS_advance_line
            advance, at = sleb(table, at)
            line += advance
        elif opcode == 4:  # DW_LNS_set_file
            file, at = uleb(table, at)
        elif opcode == 9:  # DW_LNS_fixed_advance_pc
            at += 2
        else:
            for _ in range(operand_counts[opcode]):
                at = uleb(table, at)[1]


def line_ranges(table: bytes) -> Iterator[Tuple[int, int]]:
    """The first and the last line that a .debug_line has of each file, whatever its name."""
    for version, at, end in units(table):
        lines: Dict[int, List[int]] = {}
        for file, line in _rows(table, version, at, end):
            if line:
                lines.setdefault(file, []).append(line)
        yield from ((min(found), max(found)) for found in lines.values())
