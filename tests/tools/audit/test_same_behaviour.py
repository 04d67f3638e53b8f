"""`jitlamp same-code` sees the changes that leave every instruction as it was."""
import random
import subprocess

import pytest

from support import JITLAMP, run
from tools import elf
from tools.answers import ask
from tools.audit.builds import LLD
from tools.audit.test_same_code import assembled, compare, function, stripped

CATCHER = """
struct Known { int a; };
struct Other { int a; };
namespace { struct Near { int a; }; struct Far { int a; }; }
__attribute__((noinline)) void thrower(int kind) {
    if (kind == 1) throw 1;
    if (kind == 2) throw 1L;
    if (kind == 3) throw Known();
    if (kind == 4) throw Other();
    if (kind == 5) throw Near();
    if (kind == 6) throw Far();
}
volatile int sink;
extern "C" __attribute__((noinline)) void catcher(int kind) {
    try { thrower(kind); } catch (char) { sink = 1; } catch (CAUGHT) { sink = 2; }
}
extern "C" __attribute__((noinline)) void promiser(int kind) throw(char, ALLOWED) { thrower(kind); }
int main(int count, char **) { catcher(count); promiser(count); }
"""


def differences(first, second):
    found = [(each["kind"], each["name"]) for each in compare(first, second, 1)["differences"]]
    assert len(compare(second, first, 1)["differences"]) == len(found)
    return found


@pytest.mark.parametrize("command", [
    "g++", "g++ -no-pie -fno-pie", "g++ -c", "g++ -c -fno-pie", "g++ -shared -fPIC",
    "g++ -static", f"clang++-19 {LLD}", "clang++-19 -c -ffunction-sections",
    f"clang++-19 -fbasic-block-sections=all {LLD}"])
def test_a_change_in_what_is_caught_is_found(command, tmp_path):
    def build(name, *flags, caught="int", allowed="int"):
        run(*command.split(), "-O2", "-std=c++14", "-w", f"-DCAUGHT={caught}",
            f"-DALLOWED={allowed}", *flags, "-xc++", "-", "-o", tmp_path / name, input=CATCHER)
        return tmp_path / name
    original = build("original")
    compare(original, build("debug", "-g"), 0)
    for changed, culprit in ((build("long", caught="long"), "catcher"),
                             (build("allowed", allowed="long"), "promiser")):
        found = differences(original, changed)
        assert any(kind == "exception_table" and name.startswith(culprit) for kind, name in found)
    for one, other in ("Known", "Other"), ("Near", "Far"):
        pair = build(one, caught=one), build(other, caught=other)
        assert differences(*pair)
        assert "-c" in command.split() or differences(*map(stripped, pair))


def test_exception_tables_that_only_moved_are_the_same(tmp_path):
    def build(seed):
        run("clang++-19", "-O2", "-std=c++14", "-DCAUGHT=Near", "-DALLOWED=Known", *LLD.split(),
            "-ffunction-sections", f"-Wl,--shuffle-sections=.text*={seed}",
            f"-Wl,--shuffle-sections=.gcc_except_table*={seed}", "-xc++", "-", "-o",
            tmp_path / str(seed), input=CATCHER)
        return tmp_path / str(seed)
    for seed in 2, 3, 4:
        assert not compare(build(1), build(seed), 0)["skipped_exception_tables"]


def unwound(rules="", pad="2f", personality="routine"):
    return function("f", f""".cfi_startproc; .cfi_personality 3, {personality}; .cfi_lsda 3, 3f
        1: push %rax; {rules}; call g; 2: nop; 4: pop %rax; ret; .cfi_endproc""") + f"""
        .section .gcc_except_table, "a"
        3: .byte 0xff, 0xff, 1, 4, 0, 6, {pad.replace("f", "b")} - 1b, 0\n"""


@pytest.mark.parametrize("changed, finding", [
    (unwound(pad="4f"), "the exception table of f differs"),
    (unwound(personality="other"), "the exception table of f differs"),
    (unwound(".cfi_def_cfa_offset 16"), "the unwind table of f differs"),
    (function("f", "push %rax; call g; nop; pop %rax; ret"), "the unwind table of f is only in")],
    ids=["landing pad", "personality", "rules", "no table"])
def test_a_change_in_unwinding_is_found(changed, finding, tmp_path):
    pair = assembled(tmp_path / "a.o", unwound()), assembled(tmp_path / "b.o", changed)
    assert ask(JITLAMP, "same-code", *pair, status=1).output.startswith(finding)


def test_an_exception_table_that_cannot_be_read_is_refused(tmp_path):
    path = assembled(tmp_path / "a.o", unwound().replace("1, 4, 0", "1, 90, 0"))
    assert "exception table at 0x0" in ask(JITLAMP, "same-code", path, path, status=2).errors


@pytest.mark.parametrize("flag", ["-c", "-shared"])
def test_damaged_tables_never_crash_it(flag, tmp_path):
    original, choice, statuses = tmp_path / "original", random.Random(3), set()
    run("g++", "-O2", "-std=c++14", "-w", "-fPIC", flag, "-DCAUGHT=Near", "-DALLOWED=Known",
        "-xc++", "-", "-o", original, input=CATCHER)
    tables = [each for each in elf.sections(original) if each.size and each.name in (
        ".eh_frame", ".gcc_except_table", ".dynamic", ".gnu.version_r")]
    for _ in range(100):
        contents = bytearray(original.read_bytes())
        for table in choice.choices(tables, k=choice.choice((1, 4))):
            contents[table.offset + choice.randrange(table.size)] = choice.randrange(256)
        (tmp_path / "damaged").write_bytes(contents)
        statuses.add(subprocess.run([JITLAMP, "same-code", tmp_path / "damaged", original],
                                    capture_output=True, timeout=60).returncode)
    assert {1, 2} <= statuses <= {0, 1, 2}


LIBRARY = """
extern int hook(void) HOOK;
EXPORT int shown(void) { return 3; }
void *copy(void *to, void *from, unsigned long size) { return __builtin_memcpy(to, from, size); }
int use(void) { return hook(); }
CONST int table[2] = {1, 2};
VERSION
"""
PLAIN = {"HOOK": "", "EXPORT": "", "CONST": "const", "VERSION": ""}
WEAK = "__attribute__((weak))"
HIDDEN = '__attribute__((visibility("hidden")))'


@pytest.mark.parametrize("kind, flags, knobs, culprit", [
    ("-shared", "-Wl,--no-as-needed -lm", {}, "DT_NEEDED 1"),
    ("-shared", "-Wl,-rpath,/opt", {}, "DT_RUNPATH"),
    ("-shared", "-Wl,-soname,other", {}, "DT_SONAME"),
    ("-shared", "-Wl,-z,nodelete", {}, "DT_FLAGS_1"),
    ("-shared", "-Wl,-z,execstack", {}, "PT_GNU_STACK"),
    ("-shared", "-Wl,--no-eh-frame-hdr", {}, "PT_GNU_EH_FRAME"),
    ("-shared", "-Wl,-z,x86-64-v3", {}, "NT_GNU_PROPERTY_TYPE_0"),
    ("-shared", "-Wl,-init,shown", {}, "DT_INIT"),
    ("-shared", "-Wl,--default-symver", {}, "shown"),
    ("-shared", "", {"VERSION": '__asm__(".symver memcpy, memcpy@GLIBC_2.2.5");'}, "memcpy"),
    ("-shared", "", {"EXPORT": HIDDEN}, "shown"),
    ("-shared", "", {"HOOK": WEAK}, "hook"),
    ("-c", "-Wa,--execstack", {}, ".note.GNU-stack"),
    ("-c", "", {"EXPORT": WEAK}, "shown"),
    ("-c", "", {"EXPORT": HIDDEN}, "shown"),
    ("-c", "", {"HOOK": WEAK}, "hook"),
    ("-c", "", {"CONST": ""}, "table")])
def test_a_change_in_what_the_loader_is_told_is_found(kind, flags, knobs, culprit, tmp_path):
    def build(name, flags, knobs):
        run("gcc", "-O2", "-fPIC", kind, *(f"-D{key}={value}" for key, value in knobs.items()),
            "-xc", "-", *flags.split(), "-o", tmp_path / name, input=LIBRARY)
        return tmp_path / name
    found = differences(build("a", "", PLAIN), build("b", flags, {**PLAIN, **knobs}))
    assert culprit in [name for _, name in found]


def test_the_report_shows_both_values_of_a_property(tmp_path):
    for name, line in ("a.o", ""), ("b.o", ".weak f"):
        assembled(tmp_path / name, function("f", "ret") + line + "\n")
    assert ask(JITLAMP, "same-code", "a.o", "b.o", status=1, cwd=tmp_path).output.startswith(
        "property f differs\n  -  exported\n  +  exported, weak\n")


PRIORITY = """int puts(const char *);
    __attribute__((constructor(200 + 2 * V))) void a(void) { puts("a"); }
    __attribute__((constructor(201))) void b(void) { puts("b"); }"""
SWAPPED_PRIORITIES = PRIORITY.replace("200 + 2 * V", "200 + V").replace("(201)", "(201 - V)")
ENTRIES = """
    #define ENTRY(n) __attribute__((section("plug"), used, no_reorder)) static int e##n = n;
    #if V
    ENTRY(1) ENTRY(2) ENTRY(3)
    #else
    ENTRY(1) ENTRY(3) ENTRY(2)
    #endif
    extern int __start_plug[];
    int main(int count, char **words) { return __start_plug[count]; }"""
SIZE = "char room[V ? 4096 : 8192] %s; int main(int count, char **words) { return room[count]; }"


@pytest.mark.parametrize("source, flag", [
    (PRIORITY, "-c"), (SWAPPED_PRIORITIES, "-c"), (ENTRIES, "-c"), (ENTRIES, "-pie"),
    (SIZE % "", "-s"), (SIZE % "= {1}", "-s")],
    ids=["priority", "swapped", "entries-object", "entries", "bss", "data"])
def test_a_change_in_where_data_lies_is_found(source, flag, tmp_path):
    for value in "01":
        run("gcc", "-O2", flag, f"-DV={value}", "-xc", "-", "-o", tmp_path / value, input=source)
    assert not any(each["in_doubt"]
                   for each in compare(tmp_path / "0", tmp_path / "1", 1)["differences"])
