"""Writes an .eh_frame again with absolute addresses, so that it can join those of other objects.

The originals count from their own address or from their object's .text. It raises as dwarf.py
does."""
import functools
import struct
from typing import Dict, NamedTuple, Tuple

from .dwarf import U32, uleb

_FORMATS = {encoding: struct.Struct(f"<{letter}") for encoding, letter in {
    0x0: "Q", 0x2: "H", 0x3: "I", 0x4: "Q", 0xa: "h", 0xb: "i", 0xc: "q"}.items()}
_PCREL, _TEXTREL = 0x10, 0x20
_FDE = struct.Struct("<IIQQB")  # length, distance to the CIE, start, size, no augmentation data


class Cie(NamedTuple):
    rewritten: bytes
    encoding: int
    has_augmentation: bool


@functools.lru_cache(maxsize=64)
def _read_cie(body: bytes) -> Cie:
    """`body` starts at the version. Only an unwinder that throws needs the data that is dropped."""
    factors = body.index(0, 1) + 1
    letters = body[1:factors - 1]
    if body[0] not in (1, 3) or letters[:1] not in (b"", b"z") or letters.strip(b"zRPLSBG"):
        raise ValueError("the CIE is of an unknown kind")
    at = uleb(body, uleb(body, factors)[1])[1]
    rules = after_factors = at + 1 if body[0] == 1 else uleb(body, at)[1]
    encoding = 0
    if letters:
        length, at = uleb(body, after_factors)
        rules = at + length
    for letter in letters:
        if letter == ord("R"):
            encoding = body[at]
        if letter in b"RPL":
            at += 1 + (_FORMATS[body[at] & 0xf].size if letter == ord("P") else 0)
    record = b"".join([bytes(4), body[:1], b"z", letters.translate(None, b"zRPL"), b"\0",
                       body[factors:after_factors], b"\0", body[rules:]])
    record += bytes(-len(record) % 4)
    return Cie(U32.pack(len(record)) + record, encoding, bool(letters))


class Frames:
    def __init__(self) -> None:
        self.data = bytearray()
        self._cie_offsets: Dict[bytes, int] = {}  # of each CIE in `data`

    def add(self, table: bytes, address: int, text: int) -> None:
        """`address` is the table's own, and `text` that of its object's .text. If this raises, it
        has added nothing."""
        cies: Dict[int, Cie] = {}
        fdes = []
        at = 0
        while at + 4 < len(table) and (length := U32.unpack_from(table, at)[0]):
            distance, = U32.unpack_from(table, at + 4)
            end = at + 4 + length
            if end > len(table):
                raise ValueError("a record runs past the table")
            if distance:
                cie = cies[at + 4 - distance]
                base = {0: 0, _PCREL: address + at + 8, _TEXTREL: text}[cie.encoding & 0xf0]
                fdes.append((cie, *_read_fde(cie, table[at + 8:end], base)))
            else:
                cies[at] = _read_cie(table[at + 8:end])
            at = end
        for fde in fdes:
            self._write_fde(*fde)

    def _write_fde(self, cie: Cie, start: int, size: int, rules: bytes) -> None:
        if cie.rewritten not in self._cie_offsets:
            self._cie_offsets[cie.rewritten] = len(self.data)
            self.data += cie.rewritten
        rules += bytes(-(_FDE.size + len(rules)) % 4)
        distance = len(self.data) + 4 - self._cie_offsets[cie.rewritten]
        self.data += _FDE.pack(_FDE.size - 4 + len(rules), distance, start, size, 0) + rules


def _read_fde(cie: Cie, body: bytes, base: int) -> Tuple[int, int, bytes]:
    field = _FORMATS[cie.encoding & 0xf]
    start, size = (field.unpack_from(body, at)[0] for at in (0, field.size))
    rules = 2 * field.size
    if cie.has_augmentation:
        rules = sum(uleb(body, rules))
    return (base + start) % (1 << 64), size % (1 << 64), body[rules:]
