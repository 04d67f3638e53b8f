"""Writes seeds for read_image.c: the memory of small libraries, once they have been loaded.

Usage: image_seeds.py CORPUS"""
import ctypes
import re
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

SOURCE = "int count = 1; int one(void) { return count; } int two(void) { return one() + 1; }"


def loaded_memory(library: Path) -> bytes:
    ctypes.CDLL(str(library))
    ends = [int(end, 16) for line in Path("/proc/self/maps").read_text().splitlines()
            if line.endswith(str(library)) for end in line.split()[0].split("-")]
    return ends[0].to_bytes(8, "little") + ctypes.string_at(ends[0], ends[-1] - ends[0])


def with_endless_hash_table(seed: bytes, library: Path) -> bytes:
    """It claims 4 billion buckets, and a last segment that could hold them."""
    sections = subprocess.check_output(["readelf", "--sections", "--wide", library], text=True)
    table = int(re.findall(r"GNU_HASH +(\w+)", sections)[0], 16)
    damaged = bytearray(seed)
    segments, = struct.unpack_from("Q", seed, 8 + 32)
    struct.pack_into("Q", damaged, 8 + segments + 56 + 32, 1 << 40)  # the second one's p_filesz
    struct.pack_into("I", damaged, 8 + table, 0xffffffff)
    return bytes(damaged)


def main(corpus: str) -> None:
    with tempfile.TemporaryDirectory() as directory:
        for style in ("gnu", "sysv"):
            library = Path(directory, style).resolve()
            subprocess.run(["cc", "-shared", "-fPIC", "-xc", "-", "-o", library,
                            f"-Wl,--hash-style={style},-z,noseparate-code,-z,max-page-size=4096"],
                           input=SOURCE, text=True, check=True)
            Path(corpus, style).write_bytes(loaded_memory(library))
        Path(corpus, "endless").write_bytes(
            with_endless_hash_table(Path(corpus, "gnu").read_bytes(), Path(directory, "gnu")))


if __name__ == "__main__":
    main(*sys.argv[1:])
