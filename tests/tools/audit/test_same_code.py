"""`jitlamp same-code` sees every planted change, and sees through everything that only moved."""
import json
import random
import re
import shutil
import subprocess

import pytest

from support import JITLAMP, run
from tools import elf, matrix
from tools.answers import ask
from tools.audit.builds import C_KINDS, LLD, RUST_KINDS, Kind

PIE = Kind("pie", "gcc")
OBJECT = Kind("object", "gcc", "", "-r")
SECTIONS = Kind("sections", "clang-19", "-ffunction-sections -fdata-sections", LLD)
NO_ID = "-Wl,--build-id=none"
# The knobs to turn, and the only things that may be blamed.
SHARED_CHANGES = [
    (dict(OPERATOR="-"), "arithmetic"),
    (dict(IMMEDIATE="12346"), "immediate"),
    (dict(CALLEE="right"), "caller"),
    (dict(STRING='"hello, w0rld"'), "greet"),
    (dict(STRING='"hello, world!"'), "greet"),
    (dict(CONSTANT="2.75"), "scale|area"),
    (dict(CASE_ONE="2", CASE_TWO="1"), "choose"),
]
C_CHANGES = [
    *SHARED_CHANGES,
    (dict(IMPORT="puts"), "importer"),
    (dict(EMPTY='"full"'), "empty"),
    (dict(HIDDEN_TAIL='"ab\\0ce"'), "hidden_tail"),
    (dict(SHARED_TAIL='"the other end"'), "shared_tail"),
    (dict(ELEMENT="14"), "primes?"),
    (dict(POINTEE='"secund"'), "words?|reltable.word"),
    (dict(WORD='"thr3e"'), "spell|CSWTCH.*"),
    (dict(HANDLER="right"), "ring"),
    (dict(COUNTER="misses"), "count"),
    (dict(FIELD="2"), "field"),
    (dict(PER_THREAD="yours"), "per_thread"),
    (dict(INITIAL="8"), "start"),
    (dict(ALIASED='"right"'), "either|left|right|caller|choose|ring|main"),
]


def compare(first, second, status):
    report = json.loads(ask(JITLAMP, "same-code", "--json", first, second, status=status).output)
    assert report["same"] == (not status) == (not report["differences"])
    return report


def blamed(first, second):
    return [each["name"] for each in compare(first, second, 1)["differences"]]


def assert_same(first, second):
    assert first.read_bytes() != second.read_bytes()
    assert "The code is the same" in ask(JITLAMP, "same-code", first, second).output
    assert compare(second, first, 0)["functions"] >= 8


def stripped(path):
    run("strip", path, "-o", f"{path}.stripped")
    return path.with_name(f"{path.name}.stripped")


def assembled(path, text):
    run("as", "-o", path, input=text)
    return path


def function(name, body):
    name = f'"{name}"'
    return f".globl {name}\n.type {name}, @function\n{name}: {body}\n.size {name}, . - {name}\n"


@pytest.mark.parametrize("kind", C_KINDS + RUST_KINDS, ids=str)
def test_a_planted_change_is_found_and_nothing_else(tmp_path, kind):
    original = kind.build(tmp_path / "original")
    for knobs, culprit in SHARED_CHANGES if kind in RUST_KINDS else C_CHANGES:
        changed = kind.build(tmp_path / "changed", **knobs)
        for names in blamed(original, changed), blamed(changed, original):
            assert all(re.search(rf"\b({culprit})\b", name) for name in names), (knobs, names)


@pytest.mark.parametrize("kind", [kind for kind in C_KINDS if "-r" not in kind.link], ids=str)
def test_a_planted_change_is_found_without_symbols(tmp_path, kind):
    original = stripped(kind.build(tmp_path / "original", link=NO_ID))
    for knobs, _ in C_CHANGES:
        changed = stripped(kind.build(tmp_path / "changed", link=NO_ID, **knobs))
        # Some changes are only in names: an alias, or a variable that took another's place.
        is_visible = changed.read_bytes() != original.read_bytes()
        assert is_visible or {"ALIASED", "COUNTER", "PER_THREAD"} & set(knobs)
        compare(original, changed, int(is_visible))


@pytest.mark.parametrize("kind", C_KINDS, ids=str)
def test_what_only_moved_is_the_same(tmp_path, kind):
    original = kind.build(tmp_path / "original")
    padding = assembled(tmp_path / "padding.o", """
.text\n.fill 4160, 1, 0x90\n.section .rodata\n.zero 200\n.data\n.zero 72\n.bss\n.zero 1000
.section .note.GNU-stack\n""")
    assert_same(original, kind.build(tmp_path / "debug", "-g"))
    assert_same(original, kind.build(tmp_path / "reversed", "-g", is_reversed=True))
    assert_same(original, kind.build(tmp_path / "padded", link=str(padding), is_reversed=True))


@pytest.mark.parametrize("kind", RUST_KINDS, ids=str)
def test_rust_that_only_moved_is_the_same(tmp_path, kind):
    original = kind.build(tmp_path / "original")
    # With debug info, rustc makes main read a byte of the section that names gdb's scripts.
    assert blamed(original, kind.build(tmp_path / "lines", "-Cdebuginfo=1")) == ["main"]
    assert_same(original, kind.build(tmp_path / "renamed", "-Cmetadata=other"))
    if kind.name == "pie":
        flags = "".join(f" -Clink-arg={flag}" for flag in LLD.split())
        flags += " -Clink-arg=-Wl,--shuffle-sections=.text.*="
        assert_same(*(kind.build(tmp_path / seed, flags + seed) for seed in "12"))


def test_shuffled_sections_are_the_same(tmp_path):
    original = SECTIONS.build(tmp_path / "original")
    for seed in range(1, 6):
        shuffled = SECTIONS.build(tmp_path / "shuffled", link=f"-Wl,--shuffle-sections=*={seed}")
        assert_same(original, shuffled)


@pytest.mark.parametrize("link", ["-static", "-static-pie"])
def test_shuffled_links_of_glibc_have_no_certain_difference(tmp_path, link):
    """glibc has twins, and unaligned jump tables that `lea` adds to. The order within the sections
    that it walks is part of the program, so those are left alone."""
    run("gcc", "-O2", "-c", "-xc", "-", "-o", tmp_path / "main.o", input="""#include <stdio.h>
        int main(int count, char **all) { double x; return sscanf(*all, "%lf", &x); }""")

    def build(seed):
        run("gcc", link, *LLD.split(), tmp_path / "main.o", "-o", tmp_path / seed,
            *(f"-Wl,--shuffle-sections={name}*={seed}"
              for name in (".text", ".rodata", ".data", ".bss", ".tdata", ".tbss")))
        return tmp_path / seed

    def certain(other):
        return [each["name"] for each in compare(original, other, 1)["differences"]
                if not each["in_doubt"]]

    original = build("1")
    for seed in "234":
        assert certain(build(seed)) == []
    # A changed entry of such a table is still seen.
    name, changed = "__stpcpy_sse2_unaligned", tmp_path / "4"
    listing = run("objdump", f"--disassemble={name}", changed)
    table = int(re.search(r"lea .*\(%rip\),%r11 +# ([0-9a-f]+)", listing)[1], 16)
    address, offset = re.search(r"\.rodata +PROGBITS +(\w+) (\w+)",
                                run("readelf", "-SW", changed)).groups()
    data, at = bytearray(changed.read_bytes()), table - int(address, 16) + int(offset, 16)
    data[at:at + 4] = data[at + 4:at + 8]
    changed.write_bytes(data)
    assert certain(changed) == [name]


def test_static_twins_are_told_apart_by_their_users(tmp_path):
    """Each file has the same static object and functions, under the same names."""
    for number in range(6):
        run("gcc", "-O1", "-fno-inline", "-ffunction-sections", "-fdata-sections", "-c", "-xc", "-",
            "-fPIC", "-o", tmp_path / f"{number}.o", input=f"""
            static int count = 1;
            static int next(void) {{ return count++; }}
            static int step(void) {{ return next() + 1; }}
            int (*user{number})(void) = step;""")
    for seed in "123":
        run("gcc", "-shared", *LLD.split(), *sorted(tmp_path.glob("*.o")), "-o", tmp_path / seed,
            *(f"-Wl,--shuffle-sections={name}.*={seed}" for name in (".text", ".data")))
    assert_same(tmp_path / "1", tmp_path / "2")
    assert_same(tmp_path / "1", tmp_path / "3")


def test_thread_offsets_and_empty_cold_parts_may_move(tmp_path):
    """The linker makes each offset an immediate. Case 1 leads to a cold part with no code."""
    source = """extern __thread long first, second;
        int main(void) { return first + 3 * second; }
        __attribute__((cold)) int rare(int x) { return x * 7; }
        __attribute__((cold)) int rarer(int x) { return x * 9; }
        __asm__(".section .text.unlikely.choose, \\"ax\\"; .type choose.cold, @function;"
                "choose.cold: .section .rodata.choose, \\"a\\"; .align 4;"
                "0: .long 1f - 0b, choose.cold - 0b; .text; .type choose, @function;"
                "choose: lea 0b(%rip), %rcx; movslq (%rcx, %rdi, 4), %rax; add %rcx, %rax;"
                "jmp *%rax; 1: ret; .size choose, . - choose");"""
    (tmp_path / "variables.c").write_text("__thread long first = 1, second = 2;")

    def build(name, *order, text=source):
        (tmp_path / "order").write_text("\n".join(order))
        run("gcc", "-O2", "-ffunction-sections", "-fdata-sections", *LLD.split(), "variables.c",
            "-Wl,--symbol-ordering-file=order", "-xc", "-", "-o", name, input=text, cwd=tmp_path)
        return tmp_path / name

    original = build("a", "first", "second", "choose.cold", "rare", "rarer")
    moved = "second", "first", "choose.cold", "rarer", "rare"
    assert_same(original, build("b", *moved))
    swapped = source.replace("first + 3 * second", "second + 3 * first")
    assert blamed(original, build("c", *moved[2:], "first", "second", text=swapped)) == ["main"]


def test_what_a_move_would_explain_is_only_in_doubt(tmp_path):
    def build(name, *order, index=4):
        (tmp_path / "order").write_text("\n".join(order))
        run("gcc", "-O2", "-fdata-sections", *LLD.split(), "-xc", "-", "-o", tmp_path / name,
            f"-Wl,--symbol-ordering-file={tmp_path}/order", input=f"""
            int array[4] = {{1}}, one[4] = {{2}}, other[4] = {{3}};
            int *end(void) {{ return array + {index}; }}
            int main(void) {{ return 0; }}""")
        return tmp_path / name

    def doubts(changed):
        return [(each["name"], each["in_doubt"])
                for each in compare(original, changed, 1)["differences"]]

    original, moved = build("a", "array", "one", "other"), build("b", "one", "array", "other")
    assert doubts(moved) == [("end", True)]
    assert "0 differences, and 1 in doubt" in run(JITLAMP, "same-code", original, moved, status=1)
    assert doubts(build("c", "one", "array", "other", index=3)) == [("end", False)]


def test_a_file_without_symbols_says_what_was_compared(tmp_path):
    def build(name, *order):
        (tmp_path / "order").write_text("\n".join(order))
        return SECTIONS.build(tmp_path / name, link=f"-Wl,--symbol-ordering-file={tmp_path}/order")
    original, moved = build("original", "word", "left"), build("moved", "left", "scale", "word")
    assert elf.symbol(original, "word").address != elf.symbol(moved, "word").address
    moved = stripped(moved)
    output = ask(JITLAMP, "same-code", original, moved).output
    assert f"{moved} has no symbol table" in output and "by the unwind tables" in output
    assert not compare(original, moved, 0)["by_symbols"]


@pytest.mark.parametrize("compiler", ["gcc", "clang-19"])
def test_a_table_that_only_the_debug_build_has_cuts_neither(tmp_path, compiler):
    kind = Kind("tableless", compiler, "-fno-asynchronous-unwind-tables", NO_ID)
    plain, debug = stripped(kind.build(tmp_path / "plain")), kind.build(tmp_path / "debug", "-g")
    assert elf.section(debug, ".debug_frame").size
    assert compare(plain, debug, 0)["code_bytes"] == compare(debug, plain, 0)["code_bytes"] > 500
    assert blamed(plain, kind.build(tmp_path / "changed", "-g", IMMEDIATE="12346"))


def test_names_come_from_a_separate_debug_file():
    case = matrix.BY_NAME["gcc-debuglink"]
    report = compare(case.program, case.unpackaged, 0)
    assert report["by_symbols"] and report == compare(case.unpackaged, case.unpackaged, 0)


def test_the_report_shows_the_change_and_not_the_branch_over_it(tmp_path):
    def build(name, middle, string, last):
        return assembled(tmp_path / name, function("grown", f"je 1f; {middle}; 1: call puts; ret")
                         + function("says", "lea 2f(%rip), %rax; ret") + function(last, "ret")
                         + f'.section .rodata\n2: .asciz "{string}"\n')
    build("a.o", "inc %eax", "yes, sir", "old")
    build("b.o", "add $2, %eax", "yes, Sir", "n\x1bw")
    assert ask(JITLAMP, "same-code", "a.o", "b.o", status=1, cwd=tmp_path) == ("""\
function grown differs (10 bytes against 11)
  - 0x0002  inc eax
  - 0x0004  call puts
  - 0x0009  ret
  + 0x0002  add eax, 0x2
  + 0x0005  call puts
  + 0x000a  ret
function says differs
  - 0x0000  lea rax, [rip]  # .rodata+0x0
  -         leads to: "yes, sir"
  + 0x0000  lea rax, [rip]  # .rodata+0x0
  +         leads to: "yes, Sir"
function old is only in a.o
function n\\x1bw is only in b.o

4 differences. Compared 2 functions (18 B) and 0 data objects.
""", "")


@pytest.mark.parametrize("template", [
    function("f", ".byte 0x06, {}; ret"),
    function("f", "ret") + "mov ${}, %al\n",
    function("f", "ret") + ".section .rodata\n.byte 0, {}\n",
    function("f", "lea 1f(%rip), %rax") + ".section .rodata\n1: .quad 2f\n2: .quad 1b, {}\n",
    function("f", "ret") + ".section .rodata\n1: .quad 1b, {}\n",
    function("f", "mov 1f + 4(%rip), %eax; lea 1f(%rip), %rax") + ".data\n1: .long 5, 6, {}\n",
    function("f", "incl 1f(%rip); incl 2f(%rip); incl {}f(%rip)")
    + ".bss\n1: .long 0\n2: .long 0\n",
    function("f", "incl c(%rip)") + ".comm c, 4 * {}, 4\n",
], ids=["undecodable", "nameless code", "unreferenced", "cycle", "island",
        "past a load", "variable", "common"])
def test_no_byte_escapes(tmp_path, template):
    one, two = (assembled(tmp_path / f"{value}.o", template.format(value)) for value in (1, 2))
    assert len(blamed(one, two)) == 1
    compare(one, one, 0)


@pytest.mark.parametrize("section", [".data", ".rodata"])
def test_an_address_beside_an_array_follows_the_array(tmp_path, section):
    def build(name, target, *order):
        objects = "".join(f".type {each}, @object\n.size {each}, 8\n{each}: .quad 1, 0, 0\n"
                          for each in order)
        assembled(tmp_path / "f.o", function("_start", f"lea {target}(%rip), %rax")
                  + f".section {section}\n.quad 0\n{objects}")
        run("ld", "-pie", "f.o", "-o", name, cwd=tmp_path)
        return tmp_path / name
    for distance in "+ 8", "- 4", "+ 4":
        original = build("original", f"x {distance}", "x", "y", "z")
        compare(original, build("moved", f"x {distance}", "y", "x", "z"), 0)
        assert blamed(original, build("changed", f"y {distance}", "y", "x", "z")) == ["_start"]


def linked_at(directory, text, code_address):
    assembled(directory / "f.o", text)
    path = directory / f"{code_address:x}"
    run("ld", "-pie", f"-Ttext={code_address:#x}", "--section-start=.rodata=0x50000", "f.o", "-o",
        path, cwd=directory)
    return path


@pytest.mark.parametrize("code, data", [
    (".fill 200, 1, 0x90; jmp *%rax", ".short 0; 1: .short 0x80, 0xfffc, 0x84, 0xfffc"),
    (".fill 200, 1, 0x90; jmp *%rax", "1: .short 0x80, 0xfffc, 7, 9"),
    (".fill 200, 1, 0x90; ret", "1: .short 0x80, 0xfffc, 0x84, 0xfffc"),
    (".rept 20; movabs $1, %rdx; .endr; jmp *%rax", "1: .short 0x80, 0xfffc, 0x84, 0xfffc"),
], ids=["unaligned", "one entry", "no jump", "inside an instruction"])
def test_constants_that_look_like_distances_are_no_jump_table(tmp_path, code, data):
    text = (function("_start", f"lea 1f(%rip), %rcx; movzwl (%rcx, %rdi, 2), %eax; {code}")
            + f".section .rodata\n{data}\n")
    assert compare(*(linked_at(tmp_path, text, at) for at in (0x10000, 0x10020)), 0)["same"]


def test_a_jump_table_is_read_though_its_use_is_not_recognised(tmp_path):
    def text(cases):
        return function("_start", "lea 1f(%rip), %rcx; mov (%rcx, %rdi, 4), %eax; cltq; "
                        "add %rcx, %rax; jmp *%rax; 2: inc %eax; 3: ret"
                        ) + f".section .rodata\n1: .long {cases}\n"
    original = linked_at(tmp_path, text("2b - 1b, 3b - 1b"), 0x10000)
    compare(original, linked_at(tmp_path, text("2b - 1b, 3b - 1b"), 0x10020), 0)
    assert blamed(original, linked_at(tmp_path, text("3b - 1b, 2b - 1b"), 0x10040)) == ["_start"]


@pytest.mark.parametrize("kind", [PIE, Kind("fixed", "clang-19", "-fno-pie", "-no-pie")], ids=str)
def test_any_flipped_bit_of_a_function_or_a_constant_is_found(tmp_path, kind):
    original = kind.build(tmp_path)
    text, constants = elf.section(original, ".text"), elf.section(original, ".rodata")
    offsets = [address - text.address + text.offset for each in elf.symbols(original)
               if each.kind in "tT" for address in range(each.address, each.address + each.size)]
    contents = original.read_bytes()
    offsets += [at for at in range(constants.offset, constants.offset + constants.size)]
    choice = random.Random(1)
    for offset in choice.sample(offsets, 400):
        flipped = shutil.copy(original, tmp_path / "flipped")
        elf.overwrite(flipped, offset, bytes([contents[offset] ^ 1 << choice.randrange(8)]))
        assert blamed(original, flipped), hex(offset)


def test_damage_never_crashes_it(tmp_path):
    choice = random.Random(2)
    statuses = set()
    for original in OBJECT.build(tmp_path / "object"), PIE.build(tmp_path / "pie"):
        for _ in range(200):
            contents = bytearray(original.read_bytes())
            for _ in range(choice.choice((1, 10, 100))):
                contents[choice.randrange(len(contents))] = choice.choice((0, 1, 8, 0x80, 0xff))
            (tmp_path / "damaged").write_bytes(contents)
            statuses.add(subprocess.run([JITLAMP, "same-code", tmp_path / "damaged", original],
                                        capture_output=True, timeout=60).returncode)
    assert statuses == {0, 1, 2}


def test_bad_input_is_refused(tmp_path):
    program, unlinked = matrix.program("gcc"), OBJECT.build(tmp_path)
    run("clang-19", "--target=aarch64-linux-gnu", "-xc", "-c", "-", "-o", tmp_path / "arm.o",
        input="int f(void) { return 0; }")
    run("gcc", "-flto", "-w", "-c", "first.c", "-o", "lto.o", cwd=tmp_path)
    damaged = shutil.copy(unlinked, tmp_path / "damaged")
    elf.patch(damaged, ".rela.text", 8, b"\xee")
    for arguments, message in (
            ([tmp_path / "arm.o", unlinked], "holds AArch64 code"),
            ([program, matrix.program("gcc-i386")], "holds i386 code"),
            ([program, unlinked], f"{unlinked} is an object and {program} is linked"),
            ([program, f"{matrix.program('gcc-debuglink')}.debug"], "is a debug file"),
            ([tmp_path / "lto.o"] * 2, "has no code yet"),
            ([unlinked, damaged], ".rela.text+0x0: the relocation has an unknown type"),
            ([program, __file__], "is not an ELF file"), ([program], "takes two files")):
        result = ask(JITLAMP, "same-code", *arguments, status=2)
        assert message in result.errors and result.output == ""


def test_the_work_is_linear(tmp_path):
    """Every function uses one long chain of nameless data, whose last link differs."""
    def instructions(count):
        paths = [assembled(tmp_path / f"{last}.o", "".join(
            function(f"f{at}", f"lea .L{at}(%rip), %rax; jmp f{at // 2}") for at in range(count))
            + ".section .rodata\n" + "".join(f".L{at}: .quad .L{at + 1}\n" for at in range(count))
            + f".L{count}: .byte {last}\n") for last in (1, 2)]
        output = run("valgrind", "--tool=callgrind", "--callgrind-out-file=/dev/null", JITLAMP,
                     "same-code", *paths, status=1)
        assert f"\n{count} differences" in output
        return int(re.search(r"Collected : (\d+)", output)[1])
    assert instructions(10000) < 12 * instructions(1000)
