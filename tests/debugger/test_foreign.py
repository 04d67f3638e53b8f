"""`jitlamp gdb` on objects that are not what a JIT usually writes."""
import pytest

from debugger.drive import MARK, OUR_GDB, STOCK_GDB, Output
from support import run

# It announces the files that it is given, and then calls through a stub in its own text. With
# RAW_CODE, it first announces some generated code as a pair of numbers.
HOST = r"""
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
struct entry { struct entry *next, *previous; void *bytes; size_t size; };
struct { int version, action; struct entry *relevant, *first; } __jit_debug_descriptor = {1};
__attribute__((noinline)) void __jit_debug_register_code(void) { __asm__ volatile(""); }
static void announce(void *bytes, size_t size) {
    struct entry *entry = malloc(sizeof *entry);
    *entry = (struct entry){__jit_debug_descriptor.first, 0, bytes, size};
    __jit_debug_descriptor.first = __jit_debug_descriptor.relevant = entry;
    __jit_debug_descriptor.action = 1;
    __jit_debug_register_code();
}
void stub(void (*callee)(void));
void fault(void) { *(volatile int *)0 = 1; }
int main(int count, char **paths) {
    static void *pair[2];
    pair[0] = memcpy(mmap(0, 4096, 7, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), "\x90\x0f\x0b", 3);
    pair[1] = (char *)pair[0] + 3;
    while (--count) {
        char *bytes = malloc(1 << 16);
        announce(bytes, fread(bytes, 1, 1 << 16, fopen(paths[count], "rb")));
    }
    if (getenv("RAW_CODE"))
        announce(pair, sizeof pair);
    stub(getenv("RAW_CODE") ? pair[0] : fault);
}
"""

STUB = """
.globl {0}
.type {0}, @function
{0}:
    .cfi_startproc
    sub $40, %rsp
    .cfi_def_cfa_offset 48
    movq $0, (%rsp)
    xor %ebp, %ebp
    call *%rdi
    .cfi_endproc
.size {0}, . - {0}
.section .note.GNU-stack, ""
"""

READER = """
#include <gdb/jit-reader.h>
GDB_DECLARE_GPL_COMPATIBLE_READER
static enum gdb_status read_pair(struct gdb_reader_funcs *self, struct gdb_symbol_callbacks *calls,
                                 void *bytes, long size) {
    GDB_CORE_ADDR *pair = bytes;
    if (size != 16)
        return GDB_FAIL;
    struct gdb_object *object = calls->object_open(calls);
    struct gdb_symtab *table = calls->symtab_open(calls, object, "raw.src");
    calls->block_open(calls, table, 0, pair[0], pair[1], "raw_function");
    calls->symtab_close(calls, table);
    calls->object_close(calls, object);
    return GDB_SUCCESS;
}
static enum gdb_status decline(struct gdb_reader_funcs *self, struct gdb_unwind_callbacks *calls) {
    return GDB_FAIL;
}
static void destroy(struct gdb_reader_funcs *self) {}
struct gdb_reader_funcs *gdb_init_reader(void) {
    static struct gdb_reader_funcs reader = {GDB_READER_INTERFACE_VERSION, 0, read_pair, decline, 0,
                                             destroy};
    return &reader;
}
"""


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """The host's stub has no unwind table. Only stub.elf has one, as V8's builtins do."""
    directory = tmp_path_factory.mktemp("foreign")
    bare = "\n".join(line for line in STUB.format("stub").splitlines() if ".cfi" not in line)
    for name, text in {"host.c": HOST, "reader.c": READER, "bare.s": bare + "\n",
                       "stub.s": STUB.format("stub"), "other.s": STUB.format("other")}.items():
        (directory / name).write_text(text)
    run("gcc", "-g", "-no-pie", "host.c", "bare.s", "-o", "host", cwd=directory)
    run("gcc", "-shared", "-fPIC", "reader.c", "-o", "reader.so", cwd=directory)
    stub = next(line.split()[0] for line in run("nm", directory / "host").splitlines()
                if line.endswith(" stub"))
    for name, address in ("stub", stub), ("other", "50000000"):
        run("gcc", "-nostdlib", "-static", f"-Wl,-e0,-Ttext=0x{address},--build-id=none",
            f"{name}.s", "-o", f"{name}.elf", cwd=directory)
    return directory


def backtrace(debugger, built, *first, **options):
    output = Output(run(*debugger.command(*first, MARK, "bt"), "--args", "./host", "stub.elf",
                        *["other.elf"] * 40, cwd=built, status=None, **options))
    return [line.partition(" (")[0].split()[-1] for line in output.parts[1].splitlines()
            if line.startswith("#")]


@pytest.mark.parametrize("debugger", [STOCK_GDB, OUR_GDB], ids=str)
def test_an_object_that_describes_code_in_a_file(debugger, built):
    assert backtrace(debugger, built, "run") == ["fault", "stub", "main"]


@pytest.mark.parametrize("before, after", [([], ["run"]), (["start"], ["continue"]), (["run"], [])])
def test_entries_that_a_plug_in_reads(built, before, after):
    commands = [*before, f"jit-reader-load {built}/reader.so", *after]
    assert backtrace(OUR_GDB, built, *commands, env={"RAW_CODE": "1"})[0] == "raw_function"
