"""`jitlamp symbolize`: GNU addr2line's layout, and what it makes of its input."""
import itertools
import json
import os
import select
import shutil
import subprocess

import pytest

from support import JITLAMP, run
from tools import elf, handmade, matrix, sample
from tools.answers import ADDR2LINE, LLVM_SYMBOLIZER, ask, frames, lines_of, llvm_frames, symbolize
from tools.handmade import BASE

LONG_FLAGS = {"a": "--addresses", "f": "--functions", "i": "--inlines", "C": "--demangle",
              "p": "--pretty-print", "s": "--basenames"}


@pytest.fixture(scope="module")
def program():
    return matrix.program("gcc")


def addresses_in(path, *names):
    symbols = [elf.symbol(path, name) for name in names]
    return [each.address + offset for each in symbols for offset in range(each.size or 1)]


def addresses_that_gnu_gets_right(path):
    """GNU repeats an inlined line's discriminator for its callers, so those are left out."""
    addresses = addresses_in(path, "first", "second", "_Z10overloadedl")
    answers = symbolize(path, "--json", "-i", input=lines_of(addresses)).splitlines()
    stacks = [json.loads(answer)["frames"] for answer in answers]
    return [address for address, stack in zip(addresses, stacks)
            if len(stack) == 1 or not stack[0]["discriminator"]]


def test_every_combination_of_flags_has_gnus_layout(program):
    unknown = [0, 2**64 - 1, *addresses_in(program, "_start", "frame_dummy")]
    text = lines_of(addresses_that_gnu_gets_right(program) + unknown)
    for count in range(len(LONG_FLAGS) + 1):
        for letters in itertools.combinations(LONG_FLAGS, count):
            short = [f"-{letter}" for letter in letters]
            expected = ask("addr2line", "-e", program, *short, input=text).output
            assert symbolize(program, *short, input=text) == expected, letters
            assert ask(ADDR2LINE, f"--exe={program}", *map(LONG_FLAGS.get, letters),
                       input=text).output == expected, letters
    for part in ("(inlined by)", "(discriminator", "overloaded(long)", "crtstuff.c:?", "?? ??:0"):
        assert part in expected


def test_a_32_bit_file_has_short_addresses():
    path = matrix.program("gcc-i386")
    address = hex(elf.symbol(path, "second").address)
    assert symbolize(path, "-afp", address) == run("addr2line", "-afpe", path, address)


@pytest.mark.parametrize("name, section", [("program", ".text"), ("first.o", ".text.startup")])
def test_addresses_may_be_offsets_in_a_section(program, name, section):
    path = program.with_name(name)
    start = elf.symbol(path, "main").address - elf.section(path, section).address
    offsets = [hex(start), hex(start + 9), "ffffff"]
    expected = run("addr2line", "-afpe", path, "-j", section, *offsets)
    assert "main at" in expected
    assert symbolize(path, "-afp", "-j", section, *offsets) == expected
    assert symbolize(path, "-afp", f"--section={section}", *offsets) == expected
    assert ".absent" in ask(JITLAMP, "symbolize", "-e", path, "-j.absent", "0", status=2).errors


def test_an_objects_addresses_are_in_its_first_section_of_code(program):
    path = program.with_name("second.o")
    addresses = addresses_in(path, "second")
    assert frames(path, addresses) == llvm_frames(path, addresses)


def test_the_file_is_a_out_unless_one_is_named(program, tmp_path):
    shutil.copy(program, tmp_path / "a.out")
    assert ask(JITLAMP, "symbolize", "-f", "main+0", cwd=tmp_path).output.startswith("main\n")


@pytest.mark.parametrize("spelling", [
    "{:x}\n", "{:X}\n", "0x{:x}\n", "0X{:X}\n", "{:016x}\n", "{:x}\r\n", "{:x}", " \t{:x} \n",
    "\n\r\n{:x}\n\n \n", "\ufeff{:x}\r\n", "{:x}\r", "twin_one\n", "twin_one+0x1\n",
    "twin_one + 1\n", "+0x{:x}\n"])
def test_every_spelling_of_an_address_is_read(program, spelling):
    text = spelling.format(elf.symbol(program, "twin_one").address)
    assert symbolize(program, "-fps", input=text) == "twin_one at first.c:18\n"


@pytest.mark.parametrize("line", ["nonsense", "-1", "0x", "1" * 17, "12 34", "main+x", "main+"])
def test_a_bad_address_is_named_and_keeps_its_place(program, line):
    result = ask(JITLAMP, "symbolize", "-fpse", program, input=f"{line}\ntwin_one\n", status=2)
    assert result.output == "?? ??:0\ntwin_one at first.c:18\n"
    assert f'"{line}"' in result.errors


def test_the_drop_in_answers_every_line_as_gnu_does(program):
    text = f"\n,\nnonsense\n{elf.symbol(program, 'main').address:x} and a remark\nmain + 4\n"
    assert ask(ADDR2LINE, "-afe", program, input=text) == ask("addr2line", "-afe", program,
                                                              input=text)


@pytest.mark.parametrize("text, cause", [("1\0\n\0", "UTF-16"), ("1" * (2 << 20), "1 MiB")],
                         ids=["utf-16", "endless"])
def test_input_that_is_not_lines_is_refused(program, text, cause):
    assert cause in ask(JITLAMP, "symbolize", "-e", program, input=text, status=2).errors


def test_a_long_input_is_answered_in_order(program):
    addresses = elf.code_addresses(program)
    once = symbolize(program, "-ap", input=lines_of(addresses)).splitlines()
    text = "".join(f"{address:064x}\n" for address in addresses[::-1]) * 12
    assert len(text) > 4 << 20
    assert symbolize(program, "-ap", input=text).splitlines() == once[::-1] * 12


@pytest.mark.parametrize("command", [(JITLAMP, "symbolize"), (ADDR2LINE,), (LLVM_SYMBOLIZER,)],
                         ids=["symbolize", "addr2line", "llvm-symbolizer"])
def test_a_pipe_is_answered_line_by_line(program, command):
    with subprocess.Popen([*command, "-fpe", program], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, bufsize=0) as child:
        for name in ("first", "second", "main"):
            child.stdin.write(b"0x")
            child.stdin.write(b"%x\n" % elf.symbol(program, name).address)
            assert select.select([child.stdout], [], [], 120)[0]
            assert sample.source_line(program.parent, name)[:-3] in child.stdout.read(4096).decode()
    assert child.returncode == 0


def test_a_full_disk_is_an_error(program):
    with open("/dev/full", "w") as full:
        result = subprocess.run([JITLAMP, "symbolize", "-e", program, "main"], stdout=full,
                                stderr=subprocess.PIPE)
    assert result.returncode == 2 and b"cannot write" in result.stderr


@pytest.mark.parametrize("case, flag", [("gcc", "--strip-debug"), ("clang-shared", "--strip-all")])
def test_without_debug_info_the_symbols_answer(case, flag, tmp_path):
    whole, stripped = matrix.program(case), tmp_path / "stripped"
    run("objcopy", flag, whole, stripped)
    text = lines_of(addresses_in(whole, "_Z10overloadedl"))
    result = ask(JITLAMP, "symbolize", "-fiCpe", stripped, input=text)
    assert set(result.output.splitlines()) == {"overloaded(long) at ??:?"}
    assert result.errors.count("\n") == 1 and str(stripped) in result.errors
    for drop_in in (ADDR2LINE, LLVM_SYMBOLIZER):
        quiet = run("env", "-u", "JITLAMP_WARNINGS", drop_in, "-fCpe", stripped, input=text)
        assert "overloaded(long)" in quiet and "warning" not in quiet


def test_folded_functions_get_the_name_that_fits_their_lines():
    for case in ("clang-lld-icf", "gcc-gold-icf"):
        path = matrix.program(case)
        address = elf.symbol(path, "twin_one").address
        assert address == elf.symbol(path, "twin_two").address
        frame, = frames(path, [address])[address]
        assert (frame.function, os.path.basename(frame.file)) in {("twin_one", "first.c"),
                                                                  ("twin_two", "second.c")}


def test_a_tombstone_inside_a_sequence_drops_only_its_own_rows(tmp_path):
    for tombstone in (0, 2**64 - 1):
        rows = handmade.row(BASE) + handmade.row(BASE + 4) + handmade.row(tombstone)
        path = handmade.assemble(tmp_path / "made", 16,
                                 handmade.unit(0, 16, "", rows + handmade.row(BASE + 8)))
        assert symbolize(path, input=lines_of([BASE + 3, BASE + 8, BASE + 15, tombstone])) == (
            "/made.c:2\n/made.c:5\n/made.c:5\n??:0\n")


def named(tmp_path, name, file="/made.c"):
    text = handmade.unit(0, 1, handmade.function(name, 0, 1), file=file)
    return handmade.assemble(tmp_path / "made", 1, text)


BOMB = "_Z1f1AIiiE" + "".join(f"S_IS{digit}_S{digit}_E" for digit in "0123456789ABCDEFGHIJKLMNOPQR")


@pytest.mark.parametrize("mangled, plain", [
    ("_ZN8geometry3BoxIlE4growEl", "geometry::Box<long>::grow(long)"),
    ("_Z1fv.cold", "f() [clone .cold]"),
    ("_Z1fv@@V_1", "f()@@V_1"),
    ("_ZN7program7counter13Pair$LT$T$GT$3sum17h0123456789abcdefE",
     "program::counter::Pair<T>::sum"),
    ("_RNvNtCs1234_7program7counter6triple", "program::counter::triple"),
    ("_Z3000" + "f" * 3000 + "P" * 900 + "i", "f" * 3000 + "(int" + "*" * 900 + ")"),
    ("i", "i"), ("_Z", "_Z"), ("_Rnonsense", "_Rnonsense"), (BOMB, BOMB),
], ids=lambda name: name[:24])
def test_names_are_demangled_or_left_whole(tmp_path, mangled, plain):
    path = named(tmp_path, mangled)
    assert symbolize(path, "-fC", hex(BASE)).splitlines()[0] == plain
    assert symbolize(path, "-f", hex(BASE)).splitlines()[0] == mangled


def test_rustcs_own_names_are_demangled():
    path = matrix.program("rust")
    answers = symbolize(path, "-fiC", input=lines_of(elf.code_addresses(path))).splitlines()
    assert {"program::counter::triple", "program::counter::Pair<T>::sum"} <= set(answers)
    assert not [line for line in answers if line.startswith("_ZN")]


def test_names_from_files_stay_text(tmp_path):
    name = "a\n\x1b[2J\x9b\udcff\"\\é%n"
    shown = 'a\\x0a\\x1b[2J\\xc2\\x9b\\xff"\\é%n'
    path = named(tmp_path, name, f"/{name}")
    assert symbolize(path, "-f", hex(BASE)) == f"{shown}\n/{shown}:2\n"
    assert run(LLVM_SYMBOLIZER, "-e", path, hex(BASE)) == f"{shown}\n/{shown}:2:0\n\n"
    text = symbolize(path, "--json", hex(BASE))
    assert text[:-1].isprintable()
    assert json.loads(text)["frames"][0]["function"].endswith('"\\é%n')
    for arguments in (["-e", tmp_path / name, "0"], ["-e", path, name]):
        errors = ask(JITLAMP, "symbolize", *arguments, status=2).errors
        assert shown in errors and errors.count("\n") == 1
