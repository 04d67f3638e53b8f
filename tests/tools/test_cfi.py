"""The reader of call frame information against libdw, at every row of real files."""
import json
import re
import shutil
import struct

import pytest

from support import BUILD, run
from tools import elf

LIBRARIES = {
    "libc": "/lib/x86_64-linux-gnu/libc.so.6",
    "libstdc++": "/usr/lib/x86_64-linux-gnu/libstdc++.so.6",
    "loader": "/lib64/ld-linux-x86-64.so.2",
    "aarch64-libc": "/usr/aarch64-linux-gnu/lib/libc.so.6",
    "aarch64-libstdc++": "/usr/aarch64-linux-gnu/lib/libstdc++.so.6",
}
SOURCE = "void use(void *, long);\n" + "".join(f"""
long plain{n}(long a, long b) {{ use(0, a); if (a == {n}) return b; use(0, b); return a * b; }}
long large{n}(long a) {{ char room[{40 << n}]; use(room, a); return a; }}
long aligned{n}(long a) {{ _Alignas(64) char x[64]; char y[a]; use(x, (long)y); return a; }}
""" for n in range(6))
CLANG = "clang-19 -fuse-ld=lld -B/usr/lib/llvm-19/bin"
EH_FRAME = "-fasynchronous-unwind-tables"
DEBUG_FRAME = "-g -fno-asynchronous-unwind-tables -fno-unwind-tables"
COMPILERS = [
    "gcc", "gcc -m32", "gcc -mx32", CLANG,
    f"{CLANG} --target=aarch64-linux-gnu -mbranch-protection=pac-ret",
    f"{CLANG} --target=aarch64-linux-gnu -mbranch-protection=pac-ret+b-key",
    f"{CLANG} --target=aarch64_be-linux-gnu",
    f"{CLANG} --target=powerpc64-linux-gnu",
    f"{CLANG} --target=powerpc-linux-gnu",
    f"{CLANG} --target=riscv64-linux-gnu",
]


def build(path, compiler, flags):
    run(*compiler.split(), *flags.split(), "-O2", "-fPIC", "-shared", "-nostdlib", "-xc", "-",
        "-o", path, input=SOURCE)
    return path


def compare(way, path, original=None):
    output = run(BUILD / "tests/tools/cfi_compare", way, path, original or path)
    result = json.loads(output.splitlines()[-1])
    assert not result["wrong"], output
    return result


def agree(way, path, original=None, rows=30):
    result = compare(way, path, original)
    assert result["lost"] == [0, 0] and result["rows"] >= rows, result
    return result


@pytest.mark.parametrize("name", LIBRARIES)
def test_libraries_are_read_through_their_search_tables(name):
    result = agree("eh_frame", LIBRARIES[name], rows=1000)
    assert not result["indexed"]
    if name == "libc":
        assert result["expressions"] and result["signal_rows"]


@pytest.mark.parametrize("way", ["memory", "bytes"])
def test_a_table_without_its_file(way):
    assert agree(way, LIBRARIES["libc"], rows=10_000)["indexed"] == (way == "bytes")


@pytest.mark.parametrize("compiler", COMPILERS)
def test_compilers_and_cpus(compiler, tmp_path):
    assert not agree("eh_frame", build(tmp_path / "eh", compiler, EH_FRAME))["indexed"]
    agree("debug_frame", build(tmp_path / "debug", compiler, DEBUG_FRAME))


@pytest.mark.parametrize("compiler, flags, version", [
    ("gcc", "-Wa,--gdwarf-cie-version=1", 1), ("gcc", "-Wa,--gdwarf-cie-version=3", 3),
    ("gcc", "-Wa,--gdwarf-cie-version=4", 4), (CLANG, "-gdwarf64", 4)])
def test_versions_of_debug_frame_and_compression(compiler, flags, version, tmp_path):
    path = build(tmp_path / "plain", compiler, f"{DEBUG_FRAME} {flags}")
    assert re.search(rf"Version: +{version}\n", run("readelf", "-wf", path))
    agree("debug_frame", path)
    for method in "zlib", "zlib-gnu", "zstd":
        run("objcopy", f"--compress-debug-sections={method}", path, tmp_path / method)
        packed = [each for each in elf.sections(tmp_path / method) if "debug_frame" in each.name]
        assert packed[0].size < elf.section(path, ".debug_frame").size
        agree("debug_frame", tmp_path / method, path)


def test_a_file_without_section_headers(tmp_path):
    run("llvm-objcopy-19", "--strip-sections", LIBRARIES["libstdc++"], tmp_path / "bare")
    assert not elf.sections(tmp_path / "bare")
    assert not agree("eh_frame", tmp_path / "bare", LIBRARIES["libstdc++"], 10_000)["indexed"]


def damaged_copies(original, name, changes):
    start = elf.section(original, name).offset
    for offset, data in changes:
        copy = shutil.copy(original, original.with_name("damaged"))
        elf.overwrite(copy, start + offset, data)
        yield copy


def test_a_damaged_search_table_costs_nothing(tmp_path):
    original = build(tmp_path / "whole", "gcc", EH_FRAME)
    header = elf.section(original, ".eh_frame_hdr")
    data = original.read_bytes()[header.offset:][:header.size]
    changes = [(offset, struct.pack("<i", value)) for offset in range(0, header.size, 4)
               for value in (3, -0x7000_0000, 0x7000_0000)]
    changes += [(at, data[at + 8:at + 16] + data[at:at + 8])
                for at in range(12, header.size - 8, 8)]
    for copy in damaged_copies(original, ".eh_frame_hdr", changes):
        agree("eh_frame", copy, original)


@pytest.mark.parametrize("way, name, flags", [
    ("eh_frame", ".eh_frame", EH_FRAME), ("bytes", ".eh_frame", EH_FRAME),
    ("debug_frame", ".debug_frame", f"{DEBUG_FRAME} -Wl,--no-ld-generated-unwind-info")])
def test_a_damaged_record_costs_only_its_function(way, name, flags, tmp_path):
    original = build(tmp_path / "whole", "gcc", flags)
    fdes = re.findall(r"(?m)^(\w+) (\w+) \w+ FDE cie=\w+ pc=(\w+)\.\.(\w+)",
                      run("readelf", "-wf", original))
    assert len(fdes) >= 18
    for offset, length, start, end in ([int(field, 16) for field in fde] for fde in fdes):
        changes = [(offset, b"\xf0\xff\xff\x7f"), (offset, b"\x03\0\0\0"),
                   (offset + 4, b"\x03\0\0\0"), (offset + (17 if "eh" in name else 24), b"\x3f")]
        if way != "eh_frame":
            changes += [(offset, struct.pack("<I", length + more)) for more in (-9, 6)]
        for copy in damaged_copies(original, name, changes):
            assert compare(way, copy, original)["lost"] == [start, end], (offset, changes)
