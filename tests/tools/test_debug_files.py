"""Finding separate debug files, and saying where they were sought."""
import shutil

import pytest

from support import JITLAMP, run
from tools import debuginfod, elf, matrix, sample
from tools.answers import ask, lookup, symbolize


@pytest.fixture
def stripped(tmp_path):
    """Its debug file is at "loose.debug", where nothing looks."""
    whole = matrix.program("gcc")
    run("objcopy", "--only-keep-debug", whole, tmp_path / "loose.debug")
    run("objcopy", "--strip-all", whole, tmp_path / "program")
    return tmp_path / "program"


def by_build_id(directory, path):
    build_id = elf.build_id(path)
    return directory / ".build-id" / build_id[:2] / f"{build_id[2:]}.debug"


def move(source, target):
    target.parent.mkdir(parents=True, exist_ok=True)
    source.rename(target)


def assert_is_whole(path, *flags, **options):
    whole = matrix.program("gcc")
    expected = sample.source_line(whole.parent, "second")
    assert symbolize(path, *flags, hex(elf.symbol(whole, "second").address),
                     **options).startswith(expected[:-2])
    match, = lookup(path, "second", *flags, **options)
    assert f"{match['file']}:{match['line']}" == expected


def warnings(path, *flags):
    return ask(JITLAMP, "symbolize", "-e", path, *flags, "0").errors


def link(stripped):
    (stripped.parent / "loose.debug").rename(stripped.parent / "program.debug")
    run("objcopy", "--add-gnu-debuglink=program.debug", "program", cwd=stripped.parent)
    return stripped.parent / "program.debug"


def test_by_build_id(stripped, tmp_path):
    target, flag = by_build_id(tmp_path / "store", stripped), "--debug-file-directory"
    assert str(target) in warnings(stripped, flag, tmp_path / "store")
    errors = ask(JITLAMP, "lookup", stripped, "main", status=2).errors
    assert "/usr/lib/debug/.build-id/" in errors and "has no debug info" in errors
    move(tmp_path / "loose.debug", target)
    assert_is_whole(stripped, flag, tmp_path / "absent", flag, tmp_path / "store")


@pytest.mark.parametrize("directory", ["", ".debug", "store/{}"])
def test_by_debuglink(stripped, tmp_path, directory):
    flag, target = f"--debug-file-directory={tmp_path}/store", directory.format(tmp_path)
    link(stripped).rename(tmp_path / "away")
    assert str(tmp_path / target / "program.debug") in warnings(stripped, flag)
    move(tmp_path / "away", tmp_path / target / "program.debug")
    assert_is_whole(stripped, flag)
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/alias").symlink_to(stripped)
    assert_is_whole(tmp_path / "bin/alias", flag)


def test_another_builds_debug_file_is_not_used(stripped):
    shutil.copy(matrix.program("clang"), link(stripped))
    assert "its build id differs" in warnings(stripped)
    run("objcopy", "--remove-section=.note.gnu.build-id", stripped)
    assert "its checksum differs" in warnings(stripped)


def test_a_missing_alternate_file_is_named(tmp_path):
    program = matrix.program("gcc-dwz-alternate")
    shutil.copy(program, tmp_path)
    assert str(tmp_path / "common.debug") in warnings(tmp_path / "program")
    shutil.copy(program.with_name("common.debug"), tmp_path)
    assert lookup(tmp_path / "program", "point_t")


def test_split_files_are_found_beside_a_moved_program_and_named_when_missing(tmp_path):
    built, moved = tmp_path / "built", tmp_path / "moved"
    sample.Recipe("gcc", "-gsplit-dwarf").build(built)
    built.rename(moved)
    assert lookup(moved / "program", "second")
    shutil.copy(moved / "first.dwo", moved / "second.dwo")
    (moved / "more.dwo").unlink()
    result = ask(JITLAMP, "lookup", moved / "program", "first")
    assert "first.c" in result.output and "it is from another build" in result.errors
    for place in (built / "more.dwo", moved / "more.dwo", moved / "program.dwp"):
        assert str(place) in result.errors
    result = ask(JITLAMP, "symbolize", "-fCpse", moved / "program", "_Z10overloadedl")
    assert result.output == "overloaded(long) at more.cpp:3\n" and "more.dwo" in result.errors


@pytest.fixture
def server(stripped, tmp_path):
    move(tmp_path / "loose.debug", tmp_path / "served/any.debug")
    with debuginfod.serving(tmp_path / "served", tmp_path) as environment:
        yield environment


def test_by_debuginfod(stripped, server, tmp_path):
    assert_is_whole(stripped, env=server)
    run("objcopy", "--strip-all", matrix.program("clang"), tmp_path / "other")
    assert server["DEBUGINFOD_URLS"] in ask(JITLAMP, "index", tmp_path / "other", env=server,
                                            status=2).errors
