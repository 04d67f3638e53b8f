"""The programs and the relocatable objects of other CPUs, as clang and lld make them."""
import json
import os
import re

import pytest

from support import JITLAMP, run
from tools import elf
from tools.answers import Frame, ask, frames, lines_of, llvm_frames, lookup, symbolize

SOURCE = """volatile int port;
LOCAL int first_of_thread = 1, second_of_thread = 2;
void outside(int);
static inline __attribute__((always_inline)) void put(int x) {
    port = x;
    outside(x);
}
__attribute__((noinline)) static int quiet(int x) {
    for (int i = 0; i < x; i++) {
        if (port)
            put(i);
        outside(7);
    }
    return x + port;
}
int loud(int x) {
    put(x + 1);
    return quiet(x) + 3;
}
"""
LINKED = ["armv7-linux-gnueabi", "thumbv7-linux-gnueabi", "powerpc-linux", "powerpc64le-linux",
          "mips-linux", "mips64-linux", "mips64el-linux", "riscv32-linux", "riscv64-linux",
          "loongarch64-linux", "s390x-linux", "hexagon-linux"]
# lld cannot link these, or not their debug info.
UNLINKED = ["powerpc64-linux", "sparc-linux", "sparcv9-linux", "m68k-linux", "msp430", "bpf",
            "mipsel-linux -mmicromips", "loongarch64-linux -Xclang -target-feature -Xclang +relax"]
WITH_THREADS = ("arm", "powerpc", "mips", "s390x")


def compile_for(target, directory, *flags):
    (directory / "a.c").write_text(SOURCE)
    run("clang-19", *f"--target={target}".split(), "-w", "-g", "-O2", *flags, "-c", "a.c",
        f"-DLOCAL={'__thread' if target.startswith(WITH_THREADS) else ''}", cwd=directory)
    return directory / "a.o"


def link(path):
    """LLVM would name the assembler's labels, so -X leaves them out."""
    run("ld.lld-19", "--no-relax", "-X", "-e", "loud", "--defsym=outside=loud", "-o", "linked",
        path, cwd=path.parent)
    return path.with_name("linked")


def frames_of_function(path, name, size):
    """By offset. The name is given, since an object's sections all start at 0."""
    result = ask(JITLAMP, "symbolize", "--json", "-i", "-e", path,
                 input="".join(f"{name}+{offset}\n" for offset in range(size)))
    assert result.errors == ""
    return [[Frame(frame["function"], os.path.normpath(frame["file"]), frame["line"] or 0,
                   frame["column"]) for frame in json.loads(line)["frames"]]
            for line in result.output.splitlines()]


def function_of(path, name):
    """Its address and size. binutils may not know the CPU."""
    row = re.search(rf"^{name} \w (\w+) (\w+)$", run("llvm-nm-19", "-P", path), re.M)
    return int(row[1], 16) & ~1, int(row[2], 16)


@pytest.mark.parametrize("target", LINKED)
def test_an_object_and_its_program_agree_with_llvm(tmp_path, target):
    path = compile_for(target, tmp_path, "-ffunction-sections")
    linked = link(path)
    for name in ("quiet", "loud"):
        start, size = function_of(linked, name)
        expected = llvm_frames(linked, range(start, start + size))
        assert any(len(stack) == 2 for stack in expected.values())
        assert frames(linked, list(expected)) == expected
        assert frames_of_function(path, name, size) == list(expected.values())
    if target.startswith(WITH_THREADS):
        for each in (path, linked):
            assert lookup(each, "second_of_thread")[0]["address"] == "0x4"


@pytest.mark.parametrize("target", UNLINKED)
def test_an_object_has_its_functions_and_lines(tmp_path, target):
    path = compile_for(target, tmp_path, "-ffunction-sections")
    for name, lines in (("quiet", range(8, 16)), ("loud", range(16, 20))):
        stacks = frames_of_function(path, name, function_of(path, name)[1])
        assert {stack[-1].function for stack in stacks} == {name}
        assert {stack[-1].line for stack in stacks} - {0} <= set(lines)
        assert {stack[0].line for stack in stacks if stack[0].function == "put"} >= {5, 6}
        assert lookup(path, name)[0]["line"] == lines[0]


def from_yaml(path, header, sections, symbols):
    run("yaml2obj-19", "-o", path, input=f"""--- !ELF
FileHeader: {{{header}, Type: ET_EXEC}}
Sections:
  - {{Name: .text, Type: SHT_PROGBITS, Flags: [SHF_ALLOC, SHF_EXECINSTR], Address: 0x1000,
     Size: 64}}
  {sections}
Symbols: [{symbols}]
""")
    return path


def test_a_descriptor_names_the_code_that_it_points_to(tmp_path):
    """lld does not link this ABI. In the debug file, the descriptors have no contents."""
    path = from_yaml(
        tmp_path / "program", "Class: ELFCLASS64, Data: ELFDATA2MSB, Machine: EM_PPC64",
        "- {Name: .opd, Type: SHT_PROGBITS, Flags: [SHF_ALLOC, SHF_WRITE], Address: 0x2000,"
        f" Content: '{0x1020:016x}{0:032x}'}}",
        "{Name: stub, Section: .text, Value: 0x1000},"
        "{Name: work, Type: STT_FUNC, Section: .opd, Value: 0x2000, Size: 32}")
    for _ in ("whole", "stripped"):
        assert ask(JITLAMP, "symbolize", "-fe", path, "0x1004", "0x1024").output.split()[::2] == [
            "stub", "work"]
        if not (tmp_path / "debug").exists():
            run("llvm-objcopy-19", "--only-keep-debug", path, tmp_path / "debug")
            run("llvm-objcopy-19", "--strip-all", f"--add-gnu-debuglink={tmp_path}/debug", path)


@pytest.mark.parametrize("machine, mark", [("CSKY", "$t"), ("RISCV", "$xrv32i2p1"), ("ARM", "$d.1"),
                                           ("LOONGARCH", ".L0"), ("MIPS", "$L3")])
def test_an_assemblers_marks_name_nothing(tmp_path, machine, mark):
    path = from_yaml(
        tmp_path / "program", f"Class: ELFCLASS32, Data: ELFDATA2LSB, Machine: EM_{machine}", "",
        f"{{Name: '{mark}', Section: .text, Value: 0x1020}},"
        "{Name: work, Type: STT_FUNC, Section: .text, Value: 0x1000}")
    assert ask(JITLAMP, "symbolize", "-fe", path, "0x1024").output.split()[0] == "work"


@pytest.mark.parametrize("version", [4, 5])
@pytest.mark.parametrize("directory", ["C:/include", "c:\\include", "\\\\server\\include"])
def test_a_path_from_windows_is_absolute(tmp_path, directory, version):
    (tmp_path / "include").mkdir()
    (tmp_path / "include/a.c").write_text("int work(void) { return 1; }\n")
    run("gcc", f"-gdwarf-{version}", f"-fdebug-prefix-map={tmp_path}=D:/build",
        f"-fdebug-prefix-map={tmp_path}/include={directory}", "-shared", "-o", "a",
        tmp_path / "include/a.c", cwd=tmp_path)
    address = elf.symbol(tmp_path / "a", "work").address
    assert symbolize(tmp_path / "a", input=lines_of([address])) == f"{directory}/a.c:1\n"
    assert lookup(tmp_path / "a", "work")[0]["file"] == f"{directory}/a.c"
