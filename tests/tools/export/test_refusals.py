"""No index is written that a debugger would not read, or would trust though it is not whole."""
import os
import shutil
import struct

import pytest

from support import JITLAMP
from tools import elf, matrix
from tools.answers import ask


def lldb_that_says(path, text):
    path.write_text(f"#!/bin/sh\necho '{text}'\n")
    path.chmod(0o755)
    return path


@pytest.mark.parametrize("text, cause", [
    ("lldb version 18.1.8", "is lldb 18"), ("lldb version 22.1.0", "is lldb 22"),
    ("lldb-1500.0.22", "gives no version"), (None, "cannot be run")])
def test_the_cache_of_an_unknown_lldb_is_refused(text, cause, tmp_path, cache):
    if text:
        lldb_that_says(tmp_path / "lldb", text)
    result = ask(JITLAMP, "index", matrix.program("gcc"), "--lldb-cache", "--gdb-index", "-o",
                 tmp_path / "out", env={"PATH": str(tmp_path), "JITLAMP_LLDB": ""}, status=2)
    assert cause in result.errors and not result.output
    assert not (tmp_path / "out").exists() and not (cache.parent / "lldb").exists()


def test_the_newest_lldb_on_the_path_is_served(tmp_path):
    for version in 19, 21:
        lldb_that_says(tmp_path / f"lldb-{version}", f"lldb version {version}.1.0")
    result = ask(JITLAMP, "index", matrix.program("gcc"), "--lldb-cache",
                 env={"PATH": str(tmp_path), "JITLAMP_LLDB": ""})
    assert "-dwarf-index-full-" in result.output and "lldb 21" in result.errors


def test_a_cache_that_lldb_would_pass_over_is_refused(tmp_path):
    program = shutil.copy(matrix.program("gcc"), tmp_path)
    newer = {"JITLAMP_LLDB": str(lldb_that_says(tmp_path / "lldb", "lldb version 20.1.8"))}
    assert "stale" in ask(JITLAMP, "index", program, "--lldb-cache", "--gdb-index", "-o", program,
                          env=newer, status=2).errors
    ask(JITLAMP, "index", program, "--debug-names", "-o", program)
    assert "in place of" in ask(JITLAMP, "index", program, "--lldb-cache", env=newer,
                                status=2).errors


@pytest.mark.parametrize("flag", ["--gdb-cache", "--lldb-cache"])
def test_damaged_debug_info_is_refused(flag, tmp_path):
    program = tmp_path / "program"
    shutil.copy(matrix.program("gcc"), program)
    elf.patch(program, ".debug_info", elf.unit_offsets(program)[1] + 12, b"\xff\x7f")
    result = ask(JITLAMP, "index", program, flag, status=2)
    assert "is damaged" in result.errors.splitlines()[-1] and not result.output


def test_a_file_that_is_indexed_in_place_keeps_who_may_run_it(tmp_path):
    """Only root can give a file away, or give it a capability."""
    def identity():
        about = program.stat()
        return about.st_uid, about.st_gid, about.st_mode, {
            name: os.getxattr(program, name) for name in os.listxattr(program)}

    program, link = tmp_path / "program", tmp_path / "link"
    shutil.copy(matrix.program("gcc"), program)
    link.symlink_to("program")
    if not os.geteuid():
        os.chown(program, 65534, 65534)
        bind_service = struct.pack("<5I", 0x02000001, 1 << 10, 0, 0, 0)
        os.setxattr(program, "security.capability", bind_service)
    program.chmod(0o2750)
    before = identity()
    ask(JITLAMP, "index", link, "--gdb-index", "-o", link)
    assert link.is_symlink() and elf.section(program, ".gdb_index").size and identity() == before
