"""Perf maps and jitdumps for host.c. Run as a program, it writes the fuzzer's seeds to a folder."""
import struct
import sys
from pathlib import Path

CODE = bytes.fromhex("4883ec18 4883c708 ff17 4883c418 c3")
AFTER_CALL = 10
SLOT = 64
FUNCTIONS = ("outer", "middle", "inner")
V8 = 0xdeadbeef


def perf_map(code, form="{:x} {:x} {}\n"):
    return "".join(form.format(code + SLOT * at, len(CODE), name)
                   for at, name in enumerate(FUNCTIONS)).encode()


def header(process_id, padding=0):
    return struct.pack("<IIIIIIQQ", 0x4a695444, 1, 40, 62, padding, process_id, 0, 0)


def record(kind, body):
    return struct.pack("<IIQ", kind, 16 + len(body), 0) + body


def load(address, name, number=0, code=CODE):
    return record(0, struct.pack("<IIQQQQ", 0, 0, address, address, len(code), number)
                  + name.encode() + b"\0" + code)


def loads(code):
    return b"".join(load(code + SLOT * at, name, at) for at, name in enumerate(FUNCTIONS))


def move(old, new, number):
    return record(1, struct.pack("<IIQQQQQ", 0, 0, new, old, new, len(CODE), number))


def lines(address, rows, shift=0):
    return record(2, struct.pack("<QQ", address, len(rows)) + b"".join(
        struct.pack("<QII", address + offset + shift, line, 0) + path + b"\0"
        for offset, line, path in rows))


def unwinding():
    """A table for CODE, which it follows at the next multiple of 8 bytes."""
    cie = struct.pack("<II", 20, 0) + b"\1zR\0\1\x78\x10\1\x1b\x0c\7\x08\x90\1\0\0"
    fde = struct.pack("<IIiI", 20, len(cie) + 4, -(16 + len(cie) + 8), len(CODE)) \
        + b"\0\x44\x0e\x20\x4a\x0e\x08\0"
    table = cie + fde + bytes(4) + b"\1\x1b\3\x3b" + bytes(16)
    return record(4, struct.pack("<QQQ", len(table), 20, len(table)) + table)


def write_seeds(directory, code=0x10000):
    """The fuzzer's process has CODE in each slot from that address on, and its id is 1."""
    (directory / "map").write_bytes(perf_map(code) + perf_map(code + 4, "0x{:X}\t0x{:x} {} a\r\n"))
    for padding, shift in ((0, 0), (V8, 64)):
        (directory / f"dump-{shift}").write_bytes(
            header(1, padding) + lines(code, [(0, 1, b"a"), (8, 2, b"b")], shift) + unwinding()
            + loads(code) + move(code, code + 3 * SLOT, 0) + record(3, b""))


if __name__ == "__main__":
    write_seeds(Path(sys.argv[1]))
