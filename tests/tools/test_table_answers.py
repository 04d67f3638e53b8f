"""An address table changes no answer, at any address of any build of the matrix."""
import shutil

import pytest

from support import JITLAMP, run
from tools import elf, handmade, matrix
from tools.answers import ask, lines_of
from tools.handmade import BASE, abstract, call, function, unit
from tools.tables import NO_CACHE, compare, tabulate, trusted

EDGES = [0, 1, 2, *((1 << bits) - less for bits in (32, 62, 63) for less in (2, 1, 0)),
         (1 << 64) - 2, (1 << 64) - 1]


def all_addresses(path):
    """Every byte of code, and the ends of each section and each symbol."""
    ends = {end + step for each in (*elf.sections(path), *elf.symbols(path))
            for end in (each.address, each.address + each.size) for step in (-1, 0, 1) if end}
    return sorted({*elf.code_addresses(path), *ends, *EDGES})


@pytest.mark.parametrize("case", matrix.CASES, ids=str)
def test_every_address_has_the_same_frames(case):
    addresses, table = all_addresses(case.program), tabulate(case.program)
    # With -g1, clang writes no DW_AT_decl_line.
    undeclared = case.name.startswith("clang") and case.name.endswith("lines-only")
    known = "first.c" if undeclared else "Function start line"
    for flags in (["--no-demangle"], ["--functions=short", "--relativenames"]):
        with trusted(table):
            found = compare(case.program, addresses, *flags)
        assert known in found.output or not case.is_sample
        assert not found.errors


def test_each_section_of_an_object_has_the_same_frames():
    path = matrix.program("gcc-relocatable")
    table = tabulate(path)
    sections = [each for each in elf.sections(path) if "X" in each.flags and each.size]
    assert len(sections) > 1
    for section in sections:
        command = (JITLAMP, "symbolize", "--json", "-iCe", path, "-j", section.name)
        offsets = lines_of(range(section.size + 1))
        with trusted(table):
            assert ask(*command, input=offsets) == ask(*command, input=offsets, env=NO_CACHE)


def test_a_program_that_was_moved_after_its_split_has_the_same_frames(tmp_path):
    original, path = matrix.program("gcc-debuglink"), tmp_path / "program"
    shutil.copy(original.with_name("program.debug"), tmp_path)
    run("objcopy", "--change-addresses=0x100000", original, path)
    with trusted(tabulate(path)):
        assert "first.c" in compare(path, all_addresses(path)).output


def nest(depth):
    calls = ""
    for level in range(depth, 0, -1):
        calls = call("leaf", level, 2 * (depth - level) + 1, level * 7919, calls)
    return unit(0, 2 * depth + 2, abstract("leaf", "f") + function("top", 0, 2 * depth + 2, calls))


def wild_lines(count):
    steps = [(-1) ** at * (1 << at % 32) for at in range(count)]
    return unit(0, count, function("", 0, count // 2),
                "".join(handmade.row(BASE + at, step) for at, step in enumerate(steps)))


def interleaved(count):
    return "".join(unit(at, count - 2 * at, function(f"f\x1b\udcff{at}", at + 1, 3))
                   for at in reversed(range(count // 2)))


@pytest.mark.parametrize("shape", [nest, wild_lines, interleaved])
def test_odd_shapes_have_the_same_frames(shape, tmp_path):
    path = handmade.assemble(tmp_path / "made", 500, shape(200))
    with trusted(tabulate(path)):
        found = compare(path, range(BASE - 2, BASE + 502))
    assert "made.c" in found.output and not found.errors
