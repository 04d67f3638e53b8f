"""What packaging does to a program's debug info, as `symbolize`, `crash` and `stack` meet it."""
import lzma
import shutil

import pytest

from support import JITLAMP, run
from tools import elf, matrix
from tools.answers import ask, frames, frames_and_warnings, lookup, symbolize
from tools.crash.cores import kernel_core
from tools.crash.reports import names, report, text
from tools.stack.looks import Target, functions_of, look

LIBRARY = r"""#include <unistd.h>
int counter = 1;
static __attribute__((noinline)) int inner(int *wild) {
    char byte;
    return wild ? *wild : write(1, "ready\n", 6) + read(0, &byte, 1) - 6;
}
int exported(int *wild) { return inner(wild) + counter++; }
"""
PROGRAM = "int exported(int *); int main(int n, char **v) { return !exported((int *)(n - 1L)); }"
WHOLE = ["inner", "exported", "main"]


def build_library(directory, *flags):
    """Only .debug_frame says how to unwind it."""
    (directory / "part.c").write_text(LIBRARY)
    run("gcc", "-g", "-O1", "-fno-asynchronous-unwind-tables", "-shared", "-fPIC", "part.c", "-o",
        "libpart.so", *flags, cwd=directory)
    return directory / "libpart.so"


def build_program(library):
    run("gcc", "-g", "-xc", "-", "-L.", "-lpart", "-Wl,-rpath,$ORIGIN", "-o", "program",
        input=PROGRAM, cwd=library.parent)
    return library.with_name("program")


def stacks_of(library):
    """The frames out to main, from a core and from a running process."""
    program = build_program(library)
    crashed = report(program, kernel_core([program, "crash"], library.parent))["threads"][0]
    with Target(program) as target:
        target.await_calls()
        running, = look(target.pid)["threads"]
    assert names(crashed) == WHOLE
    end = functions_of(running).index("main") + 1
    assert functions_of(running)[end - 3:end] == WHOLE
    return crashed["frames"][:3], running["frames"][end - 3:end]


def assert_unwound_by_table(stacks):
    assert [frame["unwound_by"] for stack in stacks for frame in stack[1:]] == ["table"] * 4


def embed(library, packed):
    library.with_name("mini.xz").write_bytes(packed)
    run("objcopy", "--strip-all", "--remove-section=.gnu_debugdata",
        "--add-section=.gnu_debugdata=mini.xz", library, cwd=library.parent)


def mini_debug_info(library, *flags):
    mini = library.with_name("mini")
    run("objcopy", "--only-keep-debug", library, mini)
    run("objcopy", *flags, mini)
    return lzma.compress(mini.read_bytes())


def test_mini_debug_info_has_the_names_that_are_not_exported(tmp_path):
    library = build_library(tmp_path)
    addresses = [elf.symbol(library, name).address for name in WHOLE[:2]]
    embed(library, mini_debug_info(library, "--strip-all", "--keep-symbol=inner",
                                   "--keep-section=.debug_frame"))
    found, _ = frames_and_warnings(library, addresses)
    assert [found[address][0].function for address in addresses] == WHOLE[:2]
    assert_unwound_by_table(stacks_of(library))


def test_mini_debug_info_may_have_lines(tmp_path):
    library = build_library(tmp_path)
    embed(library, mini_debug_info(library))
    assert ask(JITLAMP, "symbolize", "-fpse", library, "inner+0").output == "inner at part.c:5\n"
    assert "part.c:3" in ask(JITLAMP, "lookup", library, "inner").output
    before = library.read_bytes()
    ask(JITLAMP, "index", library, "--debug-names", "-o", library, status=2)
    assert library.read_bytes() == before


def test_a_debug_file_is_better_than_mini_debug_info(tmp_path):
    library = build_library(tmp_path)
    run("objcopy", "--only-keep-debug", library, tmp_path / "part.debug")
    embed(library, mini_debug_info(library, "--strip-debug"))
    run("objcopy", "--add-gnu-debuglink=part.debug", library, cwd=tmp_path)
    assert symbolize(library, "-fps", "inner+0") == "inner at part.c:5\n"


@pytest.mark.parametrize("damage, cause", [
    (lambda packed: packed[:len(packed) // 2], ".gnu_debugdata"),
    (lambda packed: packed[6:], "is not compressed with xz"),
    (lambda packed: lzma.compress(b"words"), "is not an ELF file"),
    (lambda packed: lzma.compress(bytes(32 << 20), preset=0), "unpacks to over")])
def test_damaged_mini_debug_info_costs_a_warning(tmp_path, damage, cause):
    library = build_library(tmp_path)
    embed(library, damage(mini_debug_info(library)))
    result = ask(JITLAMP, "symbolize", "-fe", library, "exported+0")
    assert result.output.startswith("exported\n") and cause in result.errors


def split_off(library, original, *flags):
    run("objcopy", "--only-keep-debug", original, library.with_name("part.debug"))
    run("objcopy", *flags, library.with_name("part.debug"))
    run("objcopy", "--strip-all", "--add-gnu-debuglink=part.debug", library, cwd=library.parent)


def test_a_library_that_was_moved_keeps_its_debug_file(tmp_path):
    same_build = "-Wl,--build-id=0x0123456789abcdef"
    before = build_library(tmp_path, same_build).rename(tmp_path / "before")
    library = build_library(tmp_path, same_build, "-Wl,-Ttext-segment=0x41000000")
    whole = shutil.copy(library, tmp_path / "whole")
    split_off(library, before)
    addresses = elf.code_addresses(whole)
    assert frames(library, addresses) == frames(whole, addresses)
    for name in ("inner", "counter"):
        assert lookup(library, name) == lookup(whole, name)
    stacks = stacks_of(library)
    assert [[frame["line"] for frame in stack[:2]] for stack in stacks] == [[5, 7], [5, 7]]
    assert_unwound_by_table(stacks)
    ask(JITLAMP, "index", "--addresses", library)
    assert frames(library, addresses) == frames(whole, addresses)


def test_a_debug_file_with_only_symbols_gives_names(tmp_path):
    library = build_library(tmp_path)
    address = elf.symbol(library, "inner").address
    split_off(library, library, "--strip-debug")
    found, warnings = frames_and_warnings(library, [address])
    assert found[address][0].function == "inner" and "part.debug has only symbols" in warnings


@pytest.mark.parametrize("name", ["program", "libpart.so"])
def test_a_report_says_that_a_debug_file_is_from_another_build(tmp_path, name):
    program = build_program(build_library(tmp_path))
    split_off(tmp_path / name, matrix.program("gcc"))
    core = kernel_core([program, "crash"], tmp_path)
    warning, = (line for line in text(program, core).splitlines() if "warning" in line)
    assert f"{tmp_path}/part.debug was found, but it is from another build" in warning


@pytest.mark.parametrize("debug_file", ["program.debug", ".debug/program.debug"])
def test_a_package_is_found_beside_the_debug_file(tmp_path, debug_file):
    whole, debug_file = matrix.program("clang-dwp"), tmp_path / debug_file
    debug_file.parent.mkdir(exist_ok=True)
    run("objcopy", "--only-keep-debug", whole, debug_file)
    run("objcopy", "--strip-all", f"--add-gnu-debuglink={debug_file}", whole, tmp_path / "program")
    shutil.copy(whole.with_name("program.dwp"), debug_file.parent)
    for path in (debug_file, tmp_path / "program"):
        assert lookup(path, "leaf") == lookup(whole, "leaf")


@pytest.mark.parametrize("section", ["rnglists", "abbrev", "str", "str_offsets", "info"])
def test_a_bad_split_file_leaves_the_line_table(tmp_path, section):
    (tmp_path / "a.c").write_text("""static inline int twice(int x) { return x * 2 + 1; }
        int sum(int n) { int s = 0; for (int i = 0; i < n; i++) { int t = twice(i);
            if (t % 3) s += twice(s) / t; } return s; }""")
    run("gcc", "-O2", "-g", "-gsplit-dwarf", "-c", "-fPIC", "a.c", cwd=tmp_path)
    run("gcc", "-shared", "a.o", cwd=tmp_path)
    library = tmp_path / "a.out"
    function = elf.symbol(library, "sum")
    addresses = range(function.address, function.address + function.size)
    whole = frames(library, addresses)
    run("objcopy", f"--remove-section=.debug_{section}.dwo", tmp_path / "a.dwo")
    found, warnings = frames_and_warnings(library, addresses)
    assert "a.dwo" in warnings
    for address, stack in whole.items():
        assert found[address] in (stack, [stack[0]._replace(function="sum")])
