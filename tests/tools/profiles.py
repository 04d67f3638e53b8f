"""A CPU profile in gperftools' format, which every pprof reads."""
import struct

from tools import elf


def write(path, program, addresses):
    """One sample at each address of a position-independent program."""
    base = 0x10000000
    words = [0, 3, 0, 10000, 0]
    for address in addresses:
        words += [1, 1, base + address]
    words += [0, 1, 0]
    text = elf.section(program, ".init")
    start = text.address & ~0xfff
    mapping = f"{base + start:x}-{base + 0x1000000:x} r-xp {start:08x} 00:00 0 {program}\n"
    path.write_bytes(struct.pack(f"<{len(words)}Q", *words) + mapping.encode())
    return path
