"""Objects that the extension has linked must mean to LLVM's tools what each did alone."""
import re

import pytest

from jitlamp_debugger import dwarf
from jitlamp_debugger.elf import SECTION, Elf
from jitlamp_debugger.linker import Linker
from support import run

BASE = 0x7f0000000000
SOURCE = """
int total{0};
static inline int twice{0}(int x) {{
    return 2 * x + total{0};
}}
int f{0}(int (*callee)(int), int x) {{
    int kept = callee(x);
    return callee(twice{0}(kept)) + kept;
}}
"""


def compile_object(directory, number, *command):
    (directory / f"{number}.c").write_text(SOURCE.format(number))
    run(*command, "-O2", "-c", f"{number}.c", cwd=directory)
    return directory / f"{number}.o"


def load_at(path, address):
    """Gives the sections addresses and leaves the relocations undone, as LLVM's JITs do."""
    data = bytearray(path.read_bytes())
    table = int.from_bytes(data[40:48], "little")
    for index, section in enumerate(Elf.of_bytes(bytes(data)).sections):
        if section.flags & 2:
            SECTION.pack_into(data, table + index * SECTION.size,
                              *section._replace(address=address))
            address += 0x100
    return bytes(data)


def link(objects, path):
    linker = Linker()
    accepted = [linker.add(data, Elf.of_bytes(data)) for data in objects]
    path.write_bytes(linker.write())
    return accepted


def describe(path, number):
    """The frames at each byte of a function, and its unwind rules and variables."""
    start, size = (int(field, 16) for field in re.search(
        rf"(\w+) (\w+) \w f{number}\n", run("llvm-nm-19", "-S", path)).groups())
    frames = run("llvm-symbolizer-19", "-e", path, *map(hex, range(start, start + size)))
    rules = re.search(rf"(?s)pc=0*{start:x}\.\.\..*?\n\n(.*?)\n\n",
                      run("llvm-dwarfdump-19", "--eh-frame", path) + "\n\n").group(1)
    entries = run("llvm-dwarfdump-19", f"--name=f{number}", f"--name=total{number}",
                  "--show-children", path).partition("\n")[2]
    return start, frames, rules, re.findall(r'"\w+"|\[0x\w+, 0x\w+\): .*', entries)


def executable(directory, number, *command):
    """The same code and debug info, placed by a real linker."""
    run("ld.lld-19", "-e0", f"-Ttext={BASE + 0x10000 * number:#x}",
        compile_object(directory, number, *command), "-o", directory / f"{number}.elf")
    return directory / f"{number}.elf"


@pytest.mark.parametrize("command", [
    ["clang-19", "-gdwarf-4"], ["clang-19", "-gdwarf-5"], ["gcc", "-gdwarf-5"],
    ["clang-19", "-gdwarf-4", "-mcmodel=large"], ["clang-19", "-g", "--target=aarch64-linux"]],
    ids=" ".join)
def test_objects_with_relocations(command, tmp_path):
    originals = [executable(tmp_path, number, *command) for number in range(3)]
    placed = []
    for number in range(3):
        elf = Elf.of_bytes((tmp_path / f"{number}.o").read_bytes())
        before = [section for section in elf.sections[:elf.sections.index(elf.code_sections()[0])]
                  if section.flags & 2]
        start = describe(originals[number], number)[0]
        placed.append(load_at(tmp_path / f"{number}.o", start - 0x100 * len(before)))
    assert all(link(placed, tmp_path / "linked"))
    for number, original in enumerate(originals):
        assert f"twice{number}" in describe(original, number)[1]
        assert describe(tmp_path / "linked", number) == describe(original, number)


@pytest.mark.parametrize("version", [2, 3, 4])
def test_objects_with_none(version, tmp_path):
    originals = [executable(tmp_path, number, "clang-19", f"-gdwarf-{version}")
                 for number in range(3)]
    assert all(link([path.read_bytes() for path in originals], tmp_path / "linked"))
    for number, original in enumerate(originals):
        assert describe(tmp_path / "linked", number) == describe(original, number)


def test_an_object_that_is_refused_leaves_no_trace(tmp_path):
    good = [executable(tmp_path, number, "clang-19", "-gdwarf-4").read_bytes() for number in (0, 1)]
    other = [executable(tmp_path, 2, *command).read_bytes() for command in (
        ["clang-19", "-gdwarf-5"], ["clang-19", "-gdwarf-4", "-gdwarf64"])]
    assert link([good[0], *other, good[1]], tmp_path / "with") == [True, False, False, True]
    link(good, tmp_path / "without")
    assert (tmp_path / "with").read_bytes() == (tmp_path / "without").read_bytes()


def test_no_damage_makes_it_raise(tmp_path):
    data = load_at(compile_object(tmp_path, 0, "clang-19", "-g"), BASE)
    walked = executable(tmp_path, 1, "clang-19", "-gdwarf-4").read_bytes()
    linker, results = Linker(), set()
    for original in data, walked:
        for at in range(64, len(original)):
            if original[at]:
                damaged = original[:at] + bytes([original[at] ^ 0xa5]) + original[at + 1:]
                results.add(linker.add(damaged, Elf.of_bytes(damaged)))
    assert results == {False, True} and Elf.of_bytes(linker.write()).code_sections()


@pytest.mark.parametrize("command", [["gcc", "-gdwarf-2"], ["gcc", "-g"], ["clang-19", "-g"]],
                         ids=" ".join)
def test_the_lines_that_an_object_spans(command, tmp_path):
    elf = Elf.of_bytes(compile_object(tmp_path, 0, *command).read_bytes())
    lines = [int(line) for line in re.findall(r"(?m)^0x\w{16} +([1-9]\d*)", run(
        "llvm-dwarfdump-19", "--debug-line", tmp_path / "0.o"))]
    assert list(dwarf.line_ranges(elf.contents_named(b".debug_line"))) == [(min(lines), max(lines))]
