"""Writes seeds for read_image.c: the memory of small libraries, once they have been loaded.

Usage: image_seeds.py CORPUS"""
import ctypes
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


def main(corpus: str) -> None:
    with tempfile.TemporaryDirectory() as directory:
        for style in ("gnu", "sysv"):
            library = Path(directory, style).resolve()
            subprocess.run(["cc", "-shared", "-fPIC", "-xc", "-", "-o", library,
                            f"-Wl,--hash-style={style},-z,noseparate-code,-z,max-page-size=4096"],
                           input=SOURCE, text=True, check=True)
            Path(corpus, style).write_bytes(loaded_memory(library))


if __name__ == "__main__":
    main(*sys.argv[1:])
