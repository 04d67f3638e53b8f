"""Code that a linker folds or drops leaves debug info behind, which must not name other code."""
import os
import re

import pytest

from support import JITLAMP, run
from tools import elf
from tools.answers import ask, frames, lookup

COMPILERS = ["gcc", "clang-19"]

# Each function is on a line of its own, and inlines a function that no other one does.
TWINS = """extern volatile int port;
#define BODY(get) {{ return get(x) + 5; }}
{getters}
__attribute__((noinline)) static int {unit}_local(int x) BODY({unit}_local_get)
__attribute__((noinline)) int {unit}_one(int x) BODY({unit}_one_get)
__attribute__((noinline)) int {unit}_two(int x) BODY({unit}_two_get)
int {unit}_use(int x) {{ return {unit}_local(x) + {unit}_one(x) + {unit}_two(x) + '{unit}'; }}
"""
GETTER = ("static inline __attribute__((always_inline)) int {}_get(int x) "
          "{{ port = x * 3; return port; }}")


def build_twins(directory, compiler, flags, suffix="c"):
    for unit in "ab":
        getters = "\n".join(GETTER.format(f"{unit}_{name}") for name in ("local", "one", "two"))
        (directory / f"{unit}.{suffix}").write_text(TWINS.format(unit=unit, getters=getters))
    (directory / f"main.{suffix}").write_text(
        "volatile int port; int a_use(int), b_use(int);\n"
        "int main(int count, char **words) { return a_use(count) + b_use(count); }\n")
    run(compiler, "-g", "-ffunction-sections", "-rdynamic", *flags.split(), "-o", "program",
        *(f"{name}.{suffix}" for name in ("a", "b", "main")), cwd=directory)
    return directory / "program"


def assert_names_fit_lines(program, symbols):
    twins = [each for each in symbols if re.search("_(local|one|two)", each.name)]
    assert len({each.address for each in twins}) < len(twins), "nothing was folded"
    addresses = sorted({each.address + at for each in twins for at in range(each.size)})
    for stack in frames(program, addresses).values():
        for frame in stack:
            name, = re.findall(r"[ab]_(?:local|one|two)(?:_get)?", frame.function)
            if frame.line:
                line = (program.parent / frame.file).read_text().splitlines()[frame.line - 1]
                assert f" {name}(int x)" in line, stack
    assert all(stack[-1].line for stack in frames(program, [twins[0].address]).values())
    for name in ("a_one", "b_two"):
        if any(each.name == name for each in twins):
            for match in lookup(program, name):
                assert not match["line"] or f" {name}(int x)" in (
                    program.parent / match["file"]).read_text().splitlines()[match["line"] - 1]


def split_off(program):
    run("objcopy", "--only-keep-debug", program, f"{program}.debug")
    run("objcopy", "--strip-all", f"--add-gnu-debuglink={program}.debug", program)


@pytest.mark.parametrize("language", ["c", "cc"])
@pytest.mark.parametrize("linker", ["gold", "lld", "mold"])
@pytest.mark.parametrize("compiler", COMPILERS)
def test_a_function_that_the_linker_folds_has_its_own_lines(tmp_path, compiler, linker, language):
    program = build_twins(tmp_path, compiler, f"-O1 -fuse-ld={linker} -Wl,--icf=all", language)
    symbols = elf.symbols(program)
    assert_names_fit_lines(program, symbols)
    split_off(program)
    assert_names_fit_lines(program, symbols)


@pytest.mark.parametrize("linker", ["gold", "lld", "mold"])
def test_a_folded_function_with_no_entry_has_no_others_line(tmp_path, linker):
    for unit in "ab":
        (tmp_path / f"{unit}.c").write_text("extern volatile int port;\n" + "".join(
            f"{scope} __attribute__((noinline)) int {unit}_{name}(int x) {{ return port * x; }}\n"
            for scope, name in (("static", "local"), ("", "one"), ("", "two")))
            + f"int {unit}_use(int x) {{ return {unit}_local(x) + {unit}_one(x) + {unit}_two(x)"
            f" + '{unit}'; }}\n")
    (tmp_path / "main.c").write_text("volatile int port; int a_use(int), b_use(int);\n"
                                     "int main(void) { return a_use(port) + b_use(port); }\n")
    run("clang-19", "-O1", "-gline-tables-only", "-ffunction-sections", f"-fuse-ld={linker}",
        "-Wl,--icf=all", "a.c", "b.c", "main.c", cwd=tmp_path)
    program = tmp_path / "a.out"
    folded, twin, alone = (elf.symbol(program, name).address
                           for name in ("a_one", "b_two", "b_use"))
    assert folded == twin
    (frame,), (other,) = frames(program, [folded, alone]).values()
    assert re.fullmatch("[ab]_(local|one|two)", frame.function) and not frame.line
    assert (other.function, other.line) == ("b_use", 5)


@pytest.mark.parametrize("flags", ["-O2", "-O2 -flto"])
def test_a_function_that_gcc_folds_has_its_own_lines(tmp_path, flags):
    program = build_twins(tmp_path, "gcc", f"{flags} -fuse-ld=bfd")
    symbols = elf.symbols(program)
    assert_names_fit_lines(program, symbols)
    split_off(program)
    assert_names_fit_lines(program, symbols)


def test_only_true_variants_of_a_constructor_share_a_line(tmp_path):
    (tmp_path / "a.cc").write_text("""volatile int port;
        struct PortC1 { PortC1(); }; struct PortC2 { PortC2(); }; struct Lone { Lone(); };
        PortC1::PortC1() { port = port * 3 + port; }
        PortC2::PortC2() { port = port * 3 + port; }
        Lone::Lone() { port = 1; }
        int main() {}""")
    run("g++", "-g", "-O2", "-fuse-ld=bfd", "a.cc", cwd=tmp_path)
    program = tmp_path / "a.out"
    kept, folded = "_ZN6PortC1C2Ev", "_ZN6PortC2C2Ev"
    assert elf.symbol(program, kept).address == elf.symbol(program, folded).address
    assert [match["line"] for match in lookup(program, "_ZN4LoneC1Ev")] == [5]
    assert not any(match["line"] for match in lookup(program, folded))


def test_a_static_cxx_function_that_gcc_folds_has_no_others_line(tmp_path):
    (tmp_path / "a.cc").write_text("""volatile int port;
        __attribute__((noinline)) static int kept() { return port * 3 + port; }
        __attribute__((noinline)) static int twin() { return port * 3 + port; }
        int main() { return kept() + twin(); }""")
    run("g++", "-g", "-O2", "-fuse-ld=bfd", "a.cc", cwd=tmp_path)
    program = tmp_path / "a.out"
    assert elf.symbol(program, "_ZL4keptv").address == elf.symbol(program, "_ZL4twinv").address
    assert [[match["line"] for match in lookup(program, name)]
            for name in ("_ZL4keptv", "_ZL4twinv")] == [[2], [None]]


def test_a_function_in_parts_is_found_at_its_entry(tmp_path):
    (tmp_path / "a.c").write_text("""volatile int port;
        int work(int n) { while (n--) { if (port) port = n; else return 1; } return 0; }
        int main(int count, char **words) { return count > 2 ? work(count) : port; }""")
    run("clang-19", "-g", "-O1", "-fno-inline", "-fbasic-block-sections=all", "a.c", cwd=tmp_path)
    program = tmp_path / "a.out"
    assert "work.__part." in run("nm", program)
    for name in ("work", "main"):
        assert [int(match["address"], 16) for match in lookup(program, name)] == [
            elf.symbol(program, name).address]


def test_an_alias_in_assembly_is_not_taken_for_a_folded_function(tmp_path):
    (tmp_path / "a.s").write_text(""".globl public; .type inner, @function; .type public, @function
        inner: public: ret
        .size inner, 1; .size public, 1\n""")
    run("gcc", "-g", "-shared", "-nostdlib", "a.s", cwd=tmp_path)
    address = elf.symbol(tmp_path / "a.out", "public").address
    assert frames(tmp_path / "a.out", [address])[address][0].function == "public"


def test_folded_instances_of_a_template_have_their_own_calls(tmp_path):
    (tmp_path / "main.cc").write_text("""volatile int port;
        struct one { static int get() { return port; } };
        struct two { static int get() { return port; } };
        template <class T> __attribute__((noinline)) int use() { return T::get() + 5; }
        int main() { return use<one>() + use<two>(); }""")
    run("gcc", "-g", "-O1", "-fuse-ld=gold", "-Wl,--icf=all", "main.cc", cwd=tmp_path)
    address = elf.symbol(tmp_path / "a.out", "_Z3useI3oneEiv").address
    assert address == elf.symbol(tmp_path / "a.out", "_Z3useI3twoEiv").address
    inner, outer = frames(tmp_path / "a.out", [address])[address]
    name = {2: "3one", 3: "3two"}[inner.line]
    assert name in inner.function and name in outer.function


@pytest.mark.parametrize("linker", ["bfd", "gold", "lld", "mold"])
@pytest.mark.parametrize("flags", ["-gdwarf-4", "-gdwarf-5", "-gdwarf-4 -gsplit-dwarf"])
def test_the_later_functions_of_a_dropped_section_name_nothing(tmp_path, flags, linker):
    """gold leaves them at their offsets, which reach past the start of the real code."""
    dropped = "".join(f"int dropped_{n}(int x) {{ return port = x * {n}; }}\n" for n in range(400))
    (tmp_path / "a.c").write_text("volatile int port;\nint main(void) { " + "port = 1; " * 20
                                  + "return 0; }\n" + dropped)
    run("gcc", "-O2", *flags.split(), f"-fuse-ld={linker}", "-Wl,--gc-sections", "a.c", "-o", "a",
        cwd=tmp_path)
    main = elf.symbol(tmp_path / "a", "main")
    for address, stack in frames(tmp_path / "a", elf.code_addresses(tmp_path / "a")).items():
        is_in_main = address - main.address in range(main.size)
        assert (stack[0].function == "main", stack[0].line) == (is_in_main, 2 * is_in_main)
        assert "dropped" not in stack[0].function
    for number in (1, 100, 399):
        ask(JITLAMP, "lookup", tmp_path / "a", f"dropped_{number}", status=1)


FIRMWARE = {
    "unused.c": """extern volatile int port;
        void unused(void) { port = 1; port = 2; port = 3; port = 4; port = 5; port = 6; }""",
    "main.c": """volatile int port; int dropped_data = 1;
        static inline __attribute__((always_inline)) void put(int x) { port = x; }
        void same_size(void) { port = 76; }
        void dropped(void) { put(1); put(2); put(3); put(4); put(5); put(6); put(7); put(8); }
        void reset(void) { port = 77; }
        void dropped_later(void) { port = 78; }
        void tick(void) { port = 79; port = 80; }
        __attribute__((section(".vectors"), used)) void (*const vectors[])(void) = {tick, reset};
        """,
    "start.s": """.section .start, "ax"
        start: nop
        nop"""}
FIRST = {"data": "", "function": "*(.text.reset)", "assembly": "KEEP(*(.start))"}
TARGETS = [("gcc", "bfd"), ("gcc", "gold"), ("gcc", "lld"), ("gcc -gdwarf-4", "bfd"),
           ("clang-19", "bfd"), ("clang-19 --target=thumbv7m-none-eabi", "lld"),
           ("clang-19 --target=riscv32-none-elf -gdwarf-4", "lld")]


def build_firmware(directory, compiler, linker, first):
    for name, text in FIRMWARE.items():
        (directory / name).write_text(text + "\n")
    (directory / "script").write_text(
        f"ENTRY(reset) SECTIONS {{ . = 0; .text : {{ {FIRST[first]} KEEP(*(.vectors)) *(.text*) }}"
        " . = 0x20000000; .bss : { *(.bss*) } /DISCARD/ : { *(.eh_frame) *(.ARM.exidx*) } }")
    run(*compiler.split(), "-g", "-O1", "-ffunction-sections", "-fdata-sections", "-fno-pic", "-c",
        *FIRMWARE, cwd=directory)
    run(f"ld.{linker}", "-T", "script", "--gc-sections", "unused.o", "main.o", "start.o", "-o",
        "image", cwd=directory)
    return directory / "image"


@pytest.mark.parametrize("first", FIRST)
@pytest.mark.parametrize("compiler, linker", TARGETS)
def test_an_image_at_zero_has_nothing_of_the_dropped_code(tmp_path, compiler, linker, first):
    image = build_firmware(tmp_path, compiler, linker, first)
    symbols = {each.name: each for each in elf.symbols(image)}
    mask = ~1 if "thumb" in compiler else ~0
    expected = {"reset": ("main.c", 5), "tick": ("main.c", 7), "vectors": ("??", 0)}
    for name, (file, line) in expected.items():
        start = symbols[name].address & mask
        for stack in frames(image, range(start, start + symbols[name].size)).values():
            assert [(each.function, os.path.basename(each.file), each.line)
                    for each in stack] == [(name, file, line)]
    if first == "assembly":
        frame, = frames(image, [0])[0]
        assert (frame.function, os.path.basename(frame.file), frame.line) == ("start", "start.s", 2)
    without_table = frames(image, elf.code_addresses(image))
    ask(JITLAMP, "index", "--addresses", image)
    assert frames(image, list(without_table)) == without_table
    for name in ("reset", "vectors"):
        assert [int(each["address"], 16) for each in lookup(image, name)] == [
            symbols[name].address & mask]
    for name in ("unused", "same_size", "dropped", "dropped_later", "put", "dropped_data"):
        assert ask(JITLAMP, "lookup", image, name, status=1).output == ""


@pytest.mark.parametrize("first", FIRST)
@pytest.mark.parametrize("linker", ["bfd", "lld"])
def test_nor_has_it_when_it_has_no_symbols(tmp_path, linker, first):
    image = build_firmware(tmp_path, "gcc", linker, first)
    tick = elf.symbol(image, "tick").address
    run("objcopy", "--strip-all", "--keep-section=.debug_*", image)
    found = frames(image, range(tick + 1))
    assert {(frame.function, frame.line) for stack in found.values() for frame in stack} <= {
        ("??", 0), ("reset", 5), ("tick", 7)}
    assert found[tick][0].function == "tick"
