"""`jitlamp coverage` against llvm-dwarfdump, and on location lists whose answer is known."""
import json
import shutil

import pytest

from support import JITLAMP, run
from tools import elf, handmade, matrix
from tools.answers import ask
from tools.audit import llvm_statistics

# LLVM follows no debuglink, inflates no .zdebug section, and overlays an object's sections.
COMPARED_UNPACKAGED = ("debuglink", "zlib-gnu", "relocatable")
WITHOUT_VARIABLES = ("assembly", "lines-only")
VARIABLES = """
.section .debug_abbrev
.org 0
.byte 1, 0x11, 1, 0x11, 0x01, 0x12, 0x06, 0, 0  # unit: low, high
.byte 2, 0x2e, 1, 0x03, 0x08, 0x11, 0x01, 0x12, 0x06, 0, 0  # function: name, low, high
.byte 3, 0x05, 0, 0x02, 0x17, 0, 0  # parameter: list
.byte 4, 0x34, 0, 0x02, 0x17, 0, 0  # local: list
.byte 5, 0x34, 0, 0x1c, 0x0b, 0, 0  # local: constant
.byte 6, 0x34, 0, 0, 0  # local: nothing
.byte 7, 0x0b, 1, 0, 0  # block with no code
.byte 0
"""
REGISTER = ".byte 1, 0x55\n"
ENTRY_VALUE = ".byte 4, 0xa3, 1, 0x55, 0x9f\n"
LOOKS_LIKE_ENTRY_VALUE = ".byte 3, 0x08, 0xa3, 0x9f\n"


def measure(path, *flags):
    result = ask(JITLAMP, "coverage", "--json", path, *flags)
    assert result.errors == ""
    return result.output


def made(path, functions, lists):
    """One unit of DWARF 5 over 1,000 bytes of code."""
    run("as", "-o", f"{path}.o", input=f""".text\n.fill 1000, 1, 0x90\n{VARIABLES}
.section .debug_loclists\n.long 9f - . - 4\n.short 5\n.byte 8, 0\n.long 0\n{lists}9:
.section .debug_info\n.long 9f - . - 4\n.short 5\n.byte 1, 8\n.long 0
.byte 1\n.quad {handmade.BASE}\n.long 1000\n{functions}.byte 0\n9:\n""")
    run("ld", f"-Ttext={handmade.BASE:#x}", "-e", handmade.BASE, "-o", path, f"{path}.o")
    return path


@pytest.mark.parametrize("case", matrix.CASES, ids=str)
def test_totals_agree_with_llvm_at_any_number_of_threads(case):
    output = measure(case.program, "--threads=1", "--top=1000")
    unpackaged = case.unpackaged if any(word in case.name for word in COMPARED_UNPACKAGED) else None
    theirs = ask("llvm-dwarfdump-19", "--statistics", unpackaged or case.program).output
    totals = llvm_statistics.ours(output)
    assert totals == llvm_statistics.theirs(theirs)
    assert totals["all covered_bytes"] or any(word in case.name for word in WITHOUT_VARIABLES)
    assert measure(case.program, "--threads=7", "--top=1000") == output


@pytest.fixture
def known(tmp_path):
    base = handmade.BASE
    lists = f"""
half: .byte 4, 0, 30\n{REGISTER}.byte 4, 30, 50\n{ENTRY_VALUE}.byte 0
spills_over: .byte 7\n.quad {base + 90}, {base + 500}\n{LOOKS_LIKE_ENTRY_VALUE}.byte 0
rebased: .byte 6\n.quad {base + 100}\n.byte 4, 0, 10\n{REGISTER}
.byte 8\n.quad {base + 120}\n.byte 5\n{REGISTER}.byte 0
default: .byte 4, 100, 101\n{REGISTER}.byte 5\n{REGISTER}.byte 0
"""
    functions = (
        handmade.function("first", 0, 100, ".byte 3\n.long half\n.byte 4\n.long spills_over\n"
                          ".byte 5, 1\n.byte 7, 6, 0\n")
        + handmade.function("sec\x1bond", 100, 200, ".byte 4\n.long rebased\n.byte 6\n")
        + handmade.function("whole", 300, 8, ".byte 3\n.long default\n"))
    return made(tmp_path / "known", functions, lists)


def test_each_kind_of_location_counts_as_it_should(known):
    report = json.loads(measure(known))
    assert report["parameters"] == dict(scope_bytes=108, covered_bytes=58, entry_value_bytes=20,
                                        fully=1, partly=1, never=0)
    assert report["locals"] == dict(scope_bytes=700, covered_bytes=125, entry_value_bytes=0,
                                    fully=1, partly=2, never=2)
    assert report["codeless"]["scope_bytes"] == 100
    assert [(each["name"], each["address"], each["scope_bytes"], each["covered_bytes"])
            for each in report["worst"]] == [("sec\\x1bond", "0x100064", 400, 15),
                                             ("first", "0x100000", 300, 160)]


def test_the_table(known):
    assert ask(JITLAMP, "coverage", known, "--top", "1").output == """\
            covered  entry values      scope  variables      fully     partly      never
parameters    53.7%         18.5%      108 B          2          1          1          0
locals        17.9%          0.0%      700 B          5          1          2          2
all           22.6%          2.5%      808 B          7          2          3          2

100 B of that scope belongs to functions, calls and blocks that have no code.
The rest is 25.8% covered.

uncovered  covered  variables     address  function
    385 B     3.8%          2    0x100064  sec\\x1bond
"""


@pytest.mark.parametrize("list_offset, lists, message", [
    ("bad", "bad: .byte 99\n", ".debug_loclists+0xc: the location list is damaged"),
    ("bad", f"bad: .byte 4, 0, 1\n{REGISTER}", "damaged, or has no end"),
    ("4000", "", "the entry's locations lie past the end of .debug_loclists"),
])
def test_a_damaged_list_costs_the_rest_of_its_unit(tmp_path, list_offset, lists, message):
    function = handmade.function("f", 0, 10, f".byte 5, 1\n.byte 4\n.long {list_offset}\n")
    result = ask(JITLAMP, "coverage", "--json", made(tmp_path / "damaged", function, lists),
                 status=2)
    assert message in result.errors and "the totals leave out" in result.errors
    assert json.loads(result.output)["all"]["scope_bytes"] == 10


def test_dropped_functions_are_not_among_the_worst():
    report = json.loads(measure(matrix.program("gcc-bfd-gc"), "--top=1000"))
    assert report["codeless"]["scope_bytes"]
    starts = {each.address for each in elf.symbols(matrix.program("gcc-bfd-gc"))}
    assert report["worst"] and {int(each["address"], 16) for each in report["worst"]} <= starts


def test_a_file_without_variables_says_so():
    assert "no parameters or locals" in ask(JITLAMP, "coverage", matrix.program("assembly")).output


def test_missing_split_debug_info_is_refused(tmp_path):
    for name in "main", "other":
        (tmp_path / f"{name}.c").write_text(f"int {name}(int count) {{ return count; }}")
    run("gcc", "-g", "-gsplit-dwarf", "-c", "main.c", "other.c", cwd=tmp_path)
    run("gcc", "main.o", "other.o", "-o", "program", cwd=tmp_path)
    assert json.loads(measure(tmp_path / "program"))["parameters"]["fully"] == 2
    for name, message in ("main", "of 1 unit is missing"), ("other", "of 2 units is missing"):
        (tmp_path / f"{name}.dwo").unlink()
        result = ask(JITLAMP, "coverage", tmp_path / "program", status=2)
        assert message in result.errors and f"{name}.dwo" in result.errors and not result.output


def test_bad_input_is_refused(tmp_path):
    stripped = shutil.copy(matrix.program("gcc"), tmp_path / "stripped")
    run("strip", stripped)
    for arguments, message in (
            ([stripped], "has no debug info to measure"), ([__file__], "is not an ELF file"),
            ([next(matrix.program("gcc-dwo").parent.glob("*.dwo"))], "name the program itself"),
            ([tmp_path / "absent"], "absent"), ([], "takes one file"),
            ([stripped, "--top=-1"], "takes a number")):
        result = ask(JITLAMP, "coverage", *arguments, status=2)
        assert message in result.errors and result.output == ""
