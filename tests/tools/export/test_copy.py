"""`jitlamp index -o`: the copy is the same program, and no input is ever damaged."""
import resource
import shutil
import signal

import pytest

from support import JITLAMP, run
from tools import elf, matrix
from tools.answers import ask, frames

BOTH = ["--gdb-index", "--debug-names"]


@pytest.fixture
def program(tmp_path):
    shutil.copy(matrix.program("gcc"), tmp_path)
    return tmp_path / "program"


@pytest.mark.parametrize("case", ["gcc", "clang-lld-zstd", "gcc-zlib", "gcc-dwarf64", "gcc-i386"])
def test_the_copy_has_the_same_code_and_lines_at_any_number_of_threads(case, tmp_path):
    original, copy = matrix.program(case), tmp_path / "copy"
    ask(JITLAMP, "index", original, *BOTH, "--threads=1", "-o", copy)
    first = copy.read_bytes()
    ask(JITLAMP, "index", original, *BOTH, "--threads=5", "-o", copy)
    assert copy.read_bytes() == first
    assert {".gdb_index", ".debug_names"} <= {each.name for each in elf.sections(copy)}
    addresses = elf.code_addresses(original)
    assert frames(copy, addresses) == frames(original, addresses)
    assert run("readelf", "-lW", copy) == run("readelf", "-lW", original)
    if case != "gcc-i386":
        run(copy)


def test_the_copy_may_replace_its_original_again_and_again(program):
    ask(JITLAMP, "index", program, *BOTH, "-o", program)
    names = [each.name for each in elf.sections(program)]
    ask(JITLAMP, "index", program, *BOTH, "-o", program)
    assert sorted(each.name for each in elf.sections(program)) == sorted(names)
    run(program)


@pytest.mark.parametrize("kind", ["symlink_to", "hardlink_to"])
def test_a_link_to_the_input_is_replaced_and_not_written_through(program, tmp_path, kind):
    before = program.read_bytes()
    getattr(tmp_path / "link", kind)(program)
    ask(JITLAMP, "index", program, *BOTH, "-o", tmp_path / "link")
    assert program.read_bytes() == before != (tmp_path / "link").read_bytes()


def test_a_stripped_program_is_not_lost_under_its_debug_file(tmp_path):
    original = matrix.program("gcc-debuglink")
    for name in ("program", "program.debug"):
        shutil.copy(original.with_name(name), tmp_path)
    assert "is an input" in ask(JITLAMP, "index", "program", *BOTH, "-o", "program", cwd=tmp_path,
                                status=2).errors
    assert (tmp_path / "program").read_bytes() == original.read_bytes()
    assert "separate debug file" in ask(JITLAMP, "index", "program", *BOTH, "-o", "out",
                                        cwd=tmp_path).errors


@pytest.mark.parametrize("named", ["program", "program.debug"])
def test_a_debuglink_still_finds_an_indexed_debug_file(named, tmp_path):
    for name in ("program", "program.debug"):
        shutil.copy(matrix.program("gcc-debuglink").with_name(name), tmp_path)
    assert "does not run" not in ask(JITLAMP, "index", named, "--gdb-index", "-o", "program.debug",
                                     cwd=tmp_path).errors
    output = run("gdb", "-nx", "-batch", "-ex", "break second", "-ex", "maint print objfiles",
                 tmp_path / "program")
    assert "second.c" in output and ".gdb_index: version 8" in output


def test_a_write_that_fails_leaves_the_old_file_and_no_other(program, tmp_path):
    def little_room():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (8192, 8192))
    before = program.read_bytes()
    assert str(program) in ask(JITLAMP, "index", program, *BOTH, "-o", program, status=2,
                               preexec_fn=little_room).errors
    assert program.read_bytes() == before and list(tmp_path.iterdir()) == [program]


@pytest.mark.parametrize("flags", [["--gdb-index"], ["-o", "out"], ["--gdb-index", "-o", "."],
                                   ["--gdb-index", "-o", "absent/out"], ["--gdb-index", "-o", "-"]])
def test_bad_usage(program, tmp_path, flags):
    assert ask(JITLAMP, "index", program, *flags, cwd=tmp_path, status=2).errors
    assert list(tmp_path.iterdir()) == [program]
