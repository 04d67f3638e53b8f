"""Damaged files give a message with the file, the section and the offset, under a cap on memory."""
import os
import random
import re
import resource
import shutil
import struct
import subprocess

import pytest

from support import JITLAMP
from tools import elf, handmade, matrix
from tools.answers import ask, lines_of
from tools.handmade import BASE


def cap(mapped=0):
    resource.setrlimit(resource.RLIMIT_AS, 2 * [mapped + (512 << 20)])
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20))


def look_up(path, name="*", status=0):
    return ask(JITLAMP, "lookup", "--threads=2", path, name, status=status, preexec_fn=cap)


def symbolize(path, *addresses, status=0):
    return ask(JITLAMP, "symbolize", "-fipse", path, *addresses, status=status, preexec_fn=cap)


def copy_of(case, tmp_path):
    shutil.copy(matrix.program(case), tmp_path / "damaged")
    return tmp_path / "damaged"


def assert_names(errors, path, section, cause=""):
    assert re.search(f"{re.escape(str(path))}: {section}\\+0x[0-9a-f]+: .*{cause}", errors), errors


@pytest.mark.parametrize("content, cause", [
    (b"", "empty|not an ELF"), (b"#!/bin/sh\n", "not an ELF"),
    (b"\x7fELF\2\1\1" + bytes(20), "truncated"), (b"!<arch>\n", "archive")])
def test_what_is_not_elf(tmp_path, content, cause):
    (tmp_path / "file").write_bytes(content)
    for result in look_up(tmp_path / "file", status=2), symbolize(tmp_path / "file", 0, status=2):
        assert re.search(f"{tmp_path}/file.*({cause})", result.errors)


def test_what_is_not_a_file(tmp_path):
    assert "is a directory" in look_up(tmp_path, status=2).errors
    assert "No such file" in look_up(tmp_path / "absent", status=2).errors
    assert "not a regular file" in look_up("/dev/zero", status=2).errors


def test_a_truncated_file(tmp_path):
    path = copy_of("gcc", tmp_path)
    path.write_bytes(path.read_bytes()[:elf.section(path, ".debug_info").offset + 100])
    for result in look_up(path, status=2), symbolize(path, 0, status=2):
        assert re.search(f"{path}.*section headers.*0x", result.errors)


@pytest.mark.parametrize("name", [".debug_info", ".debug_str", ".debug_abbrev", ".debug_line"])
@pytest.mark.parametrize("field", ["offset", "size"])
def test_a_section_past_the_files_end(tmp_path, name, field):
    path = copy_of("gcc", tmp_path)
    elf.patch_section_header(path, name, field, 2**63)
    for result in look_up(path, status=2), symbolize(path, 0, status=2):
        assert_names(result.errors, path, name, "the file ends at")


@pytest.mark.parametrize("case", ["gcc-zlib", "clang-lld-zstd"])
@pytest.mark.parametrize("size", [1, 200 << 20, 2**40, 2**64 - 1])
def test_a_compressed_section_that_claims_another_size(tmp_path, case, size):
    path = copy_of(case, tmp_path)
    elf.patch(path, ".debug_info", 8, struct.pack("<Q", size))
    assert_names(look_up(path, status=2).errors, path, ".debug_info", str(size))


@pytest.mark.parametrize("offset, damage", [
    (0, b"\xf0\xff\xff\x7f"), (0, b"\x20\0\0\0"), (4, b"\x09"), (8, b"\xff\xff\xff\x7f"),
    (12, b"\xff\x7f"), (46, b"\xff" * 40)],
    ids=["long", "short", "version", "abbreviations", "root", "entries"])
def test_one_bad_unit_costs_that_unit(tmp_path, offset, damage):
    path, whole = copy_of("gcc", tmp_path), matrix.program("gcc")
    elf.patch(path, ".debug_info", elf.unit_offsets(path)[1] + offset, damage)
    for name in ("first", "scale", "overloaded"):
        result = look_up(path, name)
        assert result.output == look_up(whole, name).output
        assert_names(result.errors, path, ".debug_info")
    look_up(path, "second", status=1)
    addresses = ["first+16", "_Z10overloadedl"]
    result = symbolize(path, "second", *addresses)
    assert result.output.startswith("second at ")
    assert result.output.endswith(symbolize(whole, *addresses).output)
    assert_names(result.errors, path, ".debug_info")


@pytest.mark.parametrize("entries, section, cause", [
    (handmade.link("one", "two") + handmade.link("two", "one"), ".debug_info", "cycle"),
    (handmade.link("one", "0x7fffffff"), ".debug_info", "0x7fffffff"),
    (handmade.abstract("one", "a") + handmade.scattered(0x1000), ".debug_info", "ranges lie past"),
    ("one: .byte 6\n.long 0x1000, 0\n", ".debug_str|.debug_info", "past"),
], ids=["cycle", "reference", "ranges", "string"])
def test_bad_references(tmp_path, entries, section, cause):
    caller = handmade.function("caller", 0, 1, handmade.call("one", 0, 1, 7))
    path = handmade.assemble(tmp_path / "made", 2, handmade.unit(0, 1, caller + entries) +
                             handmade.unit(1, 1, handmade.function("sound", 1, 1)))
    for result in look_up(path), symbolize(path, hex(BASE), hex(BASE + 1)):
        assert "sound" in result.output
        assert_names(result.errors, path, f"({section})", cause)


def test_nesting_has_a_limit(tmp_path):
    for depth in (4000, 100_000):
        opening = handmade.call("leaf", 0, 1, 7).removesuffix(".byte 0\n")
        entries = handmade.abstract("leaf", "leaf") + handmade.function(
            "caller", 0, 1, f".rept {depth}\n{opening}.endr\n.fill {depth}\n")
        path = handmade.assemble(tmp_path / "made", 1, handmade.unit(0, 1, entries))
        result = symbolize(path, hex(BASE))
        if depth < 4096:
            assert result.errors == "" and result.output.count("leaf at") == depth
        else:
            assert_names(result.errors, path, ".debug_info", "limit of 4096")


def test_a_chain_of_references_has_a_limit(tmp_path):
    for length in (64, 65):  # with the call and the name
        links = "".join(handmade.link(f"link{at}", f"link{at + 1}") for at in range(2, length))
        entries = handmade.function("caller", 0, 1, handmade.call("link2", 0, 1, 7)) + links
        path = handmade.assemble(tmp_path / "made", 1, handmade.unit(
            0, 1, entries + handmade.abstract(f"link{length}", "leaf")))
        result = symbolize(path, hex(BASE))
        if length == 64:
            assert result.errors == "" and result.output.startswith("leaf at")
        else:
            assert_names(result.errors, path, ".debug_info", "limit of 64")


def test_an_entrys_attributes_have_a_limit(tmp_path, monkeypatch):
    table = handmade.ABBREVIATIONS
    for count in (256, 257):
        flags = f".byte 7, 0x2e, 0, 0x03, 0x08\n.rept {count - 1}\n.byte 0x3f, 0x19\n.endr\n"
        monkeypatch.setattr(handmade, "ABBREVIATIONS",
                            table.replace(".byte 0\n", flags + ".byte 0, 0, 0\n"))
        entries = handmade.function("caller", 0, 1, handmade.call("leaf", 0, 1, 7))
        path = handmade.assemble(tmp_path / "made", 1, handmade.unit(
            0, 1, entries + "leaf: .byte 7\n" + handmade.string("leaf")))
        result = symbolize(path, hex(BASE))
        if count == 256:
            assert result.errors == "" and result.output.startswith("leaf at")
        else:
            assert_names(result.errors, path, ".debug_abbrev", "limit of 256")


def test_a_units_size_has_a_limit(tmp_path):
    """The file is sparse, and the cap leaves room to map it."""
    path, size = copy_of("gcc-dwarf64", tmp_path), 5 << 30
    elf.patch(path, ".debug_info", 4, struct.pack("<Q", size - 12))
    os.truncate(path, elf.section(path, ".debug_info").offset + size)
    elf.patch_section_header(path, ".debug_info", "size", size)
    result = ask(JITLAMP, "symbolize", "-fe", path, "first", status=2, preexec_fn=lambda: cap(size))
    assert_names(result.errors, path, ".debug_info", "limit of 4 GiB")


@pytest.mark.parametrize("case", ["gcc", "clang-types", "gcc-relocatable", "gcc-dwarf64"])
def test_random_damage_never_crashes_a_command(tmp_path, case):
    whole, path, chance = matrix.program(case), tmp_path / "damaged", random.Random(case)
    sections = [each for each in elf.sections(whole) if "debug" in each.name]
    addresses = lines_of(elf.code_addresses(whole)[::8]).encode()
    for turn in range(40):
        data = bytearray(whole.read_bytes())
        for section in chance.choices(sections, [each.size for each in sections], k=1 + turn):
            data[section.offset + chance.randrange(section.size)] = chance.randrange(256)
        path.write_bytes(data)
        for command in (["lookup", "--threads=2", path, "*"], ["symbolize", "-fiCe", path],
                        ["index", "--threads=2", path, "--gdb-index", "--debug-names", "-o",
                         tmp_path / "out"]):
            result = subprocess.run([JITLAMP, *command], input=addresses, capture_output=True,
                                    preexec_fn=cap)
            assert result.returncode in (0, 1, 2) and b"out of memory" not in result.stderr, turn
