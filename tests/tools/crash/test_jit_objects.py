"""JIT objects as real runtimes write them, and symbols that have no size."""
import shutil
import struct

import pytest

from support import JITLAMP, run
from tools import elf
from tools.crash.cores import kernel_core
from tools.crash.reports import names, report

CODE = 0x2000_0000
HOST = f"""
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
struct entry {{ struct entry *next, *previous; char *object; uint64_t size; }} entry;
struct {{ uint32_t version, action; struct entry *relevant, *first; }}
    __jit_debug_descriptor = {{1, 0, 0, &entry}};
static char object[1 << 14];
void fault(void) {{ *(volatile int *)8 = 1; }}
/* Its rules count from the stack pointer, so they show whether that was restored. */
__attribute__((noinline)) void enter(void (*code)(void (*)(void)))
{{
    code(fault);
    __asm__ volatile("");
}}
int main(void)
{{
    entry.size = fread(entry.object = object, 1, sizeof object, fopen("../object", "rb"));
    void *code = mmap((void *){CODE}, 4096, 7, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
    fread(code, 1, 4096, fopen("../code", "rb"));
    enter(code);
}}
"""
CALLS = bytes.fromhex("55 4889e5 ffd7 5d c3")  # push rbp; mov rbp, rsp; call rdi; pop rbp; ret
FAULTS_WITH_NO_FRAME = bytes.fromhex("90909090 8b042508000000 9090 c3")  # mov eax, [8]
USUAL_RULES = bytes.fromhex("0c0708 9001 41 0e10 8602")


def record(body):
    body += bytes(-len(body) % 4)
    return struct.pack("<I", len(body)) + body


def table(encoding, pointer, size, rules, data_factor=b"\x78"):
    """`pointer` makes the FDE's address from the offset of that field."""
    cie = record(b"\0\0\0\0\x01zR\0\x01" + data_factor + b"\x10\x01" + bytes([encoding]))
    start = pointer(len(cie) + 8)
    return cie + record(struct.pack("<I", len(cie) + 4) + start
                        + size.to_bytes(len(start), "little") + b"\0" + rules)


def absolute(_):
    return struct.pack("<Q", CODE)


def v8_table(size):
    """The CFA is the frame pointer, which V8 takes to be set after four bytes."""
    rules = bytes.fromhex("120778 051008 41 0e00 050600 43 0c0600")
    return table(0, absolute, size, rules, data_factor=b"\x01")


def frames_through(directory, code, eh_frame, flags=""):
    (directory / "code").write_bytes(code)
    run("yaml2obj-19", "-o", directory / "object", input=f"""--- !ELF
FileHeader: {{Class: ELFCLASS64, Data: ELFDATA2LSB, Type: ET_REL, Machine: EM_X86_64}}
Sections:
  - {{Name: .text, Type: SHT_NOBITS, Flags: [SHF_ALLOC, SHF_EXECINSTR], Address: {CODE},
     Size: {len(code)}}}
  - {{Name: .eh_frame, Type: SHT_X86_64_UNWIND, Flags: [{flags}], Address: 0,
     Content: "{eh_frame.hex()}"}}
Symbols:
  - {{Name: generated, Type: STT_FUNC, Section: .text, Size: {len(code)}, Binding: STB_GLOBAL}}
""")
    host = directory / "host"
    run("gcc", "-g", "-O1", "-fno-optimize-sibling-calls", "-xc", "-", "-o", host, input=HOST)
    thread, = report(host, kernel_core([host], directory / "run"))["threads"]
    return [(name, frame["unwound_by"]) for name, frame in zip(names(thread), thread["frames"])]


THROUGH_TABLES = [(name, "table") for name in ("fault", "generated", "enter", "main")]


@pytest.mark.parametrize("flags", ["", "SHF_ALLOC"])
@pytest.mark.parametrize("encoding, pointer", [
    (0x00, absolute), (0x23, lambda _: bytes(4)), (0x1b, lambda at: struct.pack("<i", CODE - at))],
    ids=["absolute", "textrel", "pcrel"])
def test_a_relocatable_object_with_no_relocations(encoding, pointer, flags, tmp_path):
    eh_frame = table(encoding, pointer, len(CALLS), USUAL_RULES)
    assert frames_through(tmp_path, CALLS, eh_frame, flags) == THROUGH_TABLES


def test_v8s_cfa_is_not_the_callers_stack_pointer(tmp_path):
    assert frames_through(tmp_path, CALLS, v8_table(len(CALLS))) == THROUGH_TABLES


def test_v8s_table_is_not_believed_between_calls(tmp_path):
    code = FAULTS_WITH_NO_FRAME
    assert frames_through(tmp_path, code, v8_table(len(code))) == [
        ("generated", "derived"), ("enter", "table"), ("main", "table")]


def test_php(tmp_path):
    (tmp_path / "p.php").write_text(
        "<?php\nfunction leaf($n) { posix_kill(getmypid(), 11); return $n; }\nleaf(5);\n")
    settings = ["enable_cli=1", "jit_buffer_size=8M", "file_update_protection=0", "jit=function",
                "jit_debug=0x100"]
    core = kernel_core(["php", *(f"-dopcache.{each}" for each in settings), "p.php"], tmp_path)
    thread, = report(shutil.which("php"), core)["threads"]
    leaf, = [frame for frame in thread["frames"] if frame["function"] == "JIT$leaf"]
    assert (leaf["file"], leaf["line"], leaf["unwound_by"]) == (str(tmp_path / "p.php"), 2, "table")
    assert "zend_execute" in names(thread) and names(thread)[-1] == "_start"


SIZELESS = """
.globl with_table, without_table
.type with_table, @function; .type without_table, @function
with_table: .cfi_startproc; nop; nop; ret; .cfi_endproc
first_local: .cfi_startproc; ret; .cfi_endproc
without_table: nop; ret
.skip 1000, 0xcc
second_local: .cfi_startproc; nop; ret; .cfi_endproc
"""


@pytest.mark.parametrize("header", ["--eh-frame-hdr", "--no-eh-frame-hdr"])
@pytest.mark.parametrize("strip, expected", [
    ("--strip-debug", "with_table first_local without_table without_table second_local"),
    ("--discard-all", "with_table ?? without_table without_table ??"),
    ("--strip-all", "with_table ?? without_table ?? ??")])
def test_a_symbol_with_no_size_names_no_other_function(strip, expected, header, tmp_path):
    library = tmp_path / "library.so"
    run("gcc", "-shared", "-nostdlib", f"-Wl,{header}", "-xassembler", "-", "-o", library,
        input=SIZELESS)
    addresses = [hex(elf.symbol(library, name).address + offset) for name, offset in [
        ("with_table", 2), ("first_local", 0), ("without_table", 0), ("without_table", 1),
        ("second_local", 1)]]
    run("strip", strip, library)
    lines = run(JITLAMP, "symbolize", "-fe", library, *addresses).splitlines()
    assert [line for line in lines if line and ":" not in line] == expected.split()
