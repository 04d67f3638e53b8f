"""gcc 9 keeps the ranges of a split unit of DWARF 5 in the program, and not in the .dwo file."""
from support import from_conda, run
from tools import elf
from tools.answers import frames, llvm_frames

SOURCE = """static inline int twice(int x) { return x * 2 + 1; }
int sum(int n) {
    int s = 0;
    for (int i = 0; i < n; i++) {
        int t = twice(i);
        if (t % 3)
            s += twice(s) / t;
    }
    return s;
}
"""


def test_split_units_of_gcc_9_have_their_inlined_calls(tmp_path):
    gcc = from_conda("gcc_impl_linux-64=9") / "bin/x86_64-conda-linux-gnu-gcc"
    for name in ("first", "second"):
        (tmp_path / f"{name}.c").write_text(SOURCE.replace("sum", name))
    for name, flags in (("plain", []), ("split", ["-gsplit-dwarf"])):
        run(gcc, "-O2", "-gdwarf-5", "-fPIC", *flags, "-c", "first.c", "second.c", cwd=tmp_path)
        run("gcc", "-shared", "-nostdlib", "first.o", "second.o", "-o", name, cwd=tmp_path)
    expected = llvm_frames(tmp_path / "plain", elf.code_addresses(tmp_path / "plain"))
    expected = {address: stack for address, stack in expected.items() if stack[0].line}
    assert {stack[-1].function for stack in expected.values() if len(stack) == 2} == {
        "first", "second"}
    assert frames(tmp_path / "split", list(expected)) == expected
