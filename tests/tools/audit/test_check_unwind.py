"""`jitlamp check-unwind` passes compilers' tables, and finds planted faults."""
import json
import random
import subprocess

import pytest

from support import JITLAMP, run
from tools import elf, matrix, sample
from tools.answers import ask

MACROS = """\
.intel_syntax noprefix
.macro function name; .globl \\name; .type \\name, @function; \\name: .cfi_startproc; .endm
.macro end name; .cfi_endproc; .size \\name, . - \\name; .endm
.macro pushed reg; push \\reg; .cfi_adjust_cfa_offset 8; .endm
.macro popped reg; pop \\reg; .cfi_adjust_cfa_offset -8; .endm
.macro saved reg; pushed \\reg; .cfi_rel_offset \\reg, 0; .endm
"""
SOURCE = MACROS + """\
function sound
    pushed rbx; .cfi_offset rbx, -16; xor ebx, ebx; call elsewhere@plt; popped rbx; ret
end sound
function untold_push
    push rax; at_untold_push: pop rax; ret
end untold_push
function wrong_slot
    pushed rbx; .cfi_offset rbx, -24; at_wrong_slot: xor ebx, ebx; popped rbx; .cfi_restore rbx; ret
end wrong_slot
function untold_save
    pushed r12; xor r12d, r12d; at_untold_save: popped r12; ret
end untold_save
function wrong_entry
    .cfi_def_cfa_offset 16; at_wrong_entry: push rbx; pop rbx; .cfi_def_cfa_offset 8; ret
end wrong_entry
function early_save
    .cfi_offset rbx, -16; at_early_save: pushed rbx; popped rbx; ret
end early_save
function after_call
    pushed rax; call elsewhere@plt; .cfi_def_cfa_offset 32
    at_after_call: call elsewhere@plt; pop rcx; .cfi_def_cfa_offset 8; ret
end after_call
function slot_after_call
    saved rbx; call elsewhere@plt; .cfi_offset rbx, -24; at_slot_after_call: popped rbx; ret
end slot_after_call
function wrong_case
    saved rbx; jmp [rsi + 8 * rdi]; popped rbx; ret; at_wrong_case: inc eax; pop rbx; ret
end wrong_case
function trampoline
    .cfi_def_cfa_offset 24; call elsewhere@plt; add rsp, 16; .cfi_def_cfa_offset 8; jmp rax
end trampoline
function pad_between_dead_ends
    pushed rax; call elsewhere@plt; .cfi_def_cfa_offset 32
    call elsewhere@plt; .cfi_def_cfa_offset 16; popped rax; ret
end pad_between_dead_ends
function dead_end
    pushed rax; call elsewhere@plt; .cfi_def_cfa_offset 8; ret
end dead_end
.globl tableless; .type tableless, @function; tableless: ret; .size tableless, 1
"""
FAULTS = {
    "untold_push": ("the CFA is rsp+8", "the CFA is rsp+16"),
    "wrong_slot": ("rbx is at CFA-24", "rbx is at CFA-16"),
    "untold_save": ("r12 is unchanged", "r12 is at CFA-16"),
    "wrong_entry": ("the CFA is rsp+16", "the CFA is rsp+8"),
    "early_save": ("rbx is at CFA-16", "rbx is unchanged"),
    "after_call": ("the CFA is rsp+32", "the CFA is rsp+16"),
    "slot_after_call": ("rbx is at CFA-24", "rbx is at CFA-16"),
    "wrong_case": ("the CFA is rsp+8", "the CFA is rsp+16"),
}


def check(path, *flags, status=0):
    return json.loads(ask(JITLAMP, "check-unwind", "--json", path, *flags, status=status).output)


@pytest.mark.parametrize("prefix, link", [("", "-c"), ("", "-shared"),
                                          (".cfi_sections .debug_frame\n", "-c")])
def test_planted_faults_are_found_with_their_address_and_both_rules(prefix, link, tmp_path):
    path = tmp_path / "made"
    run("gcc", "-nostdlib", link, "-xassembler", "-", "-o", path, input=prefix + SOURCE)
    report = check(path, status=1)
    assert [(each["function"], each["address"], each["table"], each["code"])
            for each in report["faults"]] == [
        (name, hex(elf.symbol(path, f"at_{name}").address), *rules)
        for name, rules in FAULTS.items()]
    assert report["without_tables"] == 1
    assert "table: rbx is at CFA-24\n  code:  rbx is at CFA-16\n" in ask(
        JITLAMP, "check-unwind", path, status=1).output


def linked(directory, text, *flags):
    run("gcc", "-nostdlib", "-shared", *flags, "-xassembler", "-", "-o", directory / "made",
        input=f"{MACROS}{text}\n")
    return directory / "made"


def undecided(report):
    return report["instructions"] - report["agree"] - report["disagree"]


@pytest.mark.parametrize("body, count", [
    ("saved rbx; lock or qword ptr [rsp], 0; popped rbx; ret", 0),
    ("saved rbx; lock add dword ptr [rsp], 0; .fill 16, 1, 0x90; popped rbx; ret", 0),
    ("saved rbx; not qword ptr [rsp]; not qword ptr [rsp]; popped rbx; ret", 3),
    ("pushed rbx; inc rbx; dec rbx; popped rax; ret", 3),
    ("pushed rbx; mov [rdi], rbx; mov rbx, [rdi]; popped rax; ret", 2),
    # The CFA's register has an unknown value.
    ("mov rax, rsp; .cfi_def_cfa_register rax; call elsewhere@plt; nop; .cfi_def_cfa rsp, 8; ret",
     1),
])
def test_what_is_not_known_to_be_false_is_no_finding(body, count, tmp_path):
    run("as", "-o", tmp_path / "f.o", input=f"{MACROS}function f; {body}; end f\n")
    report = check(tmp_path / "f.o")
    assert (report["disagree"], undecided(report)) == (0, count)


@pytest.mark.parametrize("flags", [[], ["-s"]], ids=["named", "stripped"])
def test_a_cold_part_may_begin_with_a_nop_before_its_frame(flags, tmp_path):
    report = check(linked(tmp_path, """
function f; saved rbx; test edi, edi; je 1f; popped rbx; ret; end f
.section .text.unlikely, "ax"
.type f.cold, @function; f.cold: .cfi_startproc
    nop; .cfi_def_cfa_offset 16; .cfi_offset rbx, -16; inc eax; 1: popped rbx; ret
end f.cold""", *flags))
    assert (report["functions"], report["agree"], undecided(report)) == (1, 7, 1)


def test_a_function_that_inherits_a_frame_is_counted_as_undecided(tmp_path):
    report = check(linked(tmp_path, "function f; .cfi_def_cfa_offset 16; popped rax; ret; end f"))
    assert (report["functions"], report["instructions"], undecided(report)) == (1, 2, 2)


@pytest.mark.parametrize("case, name", [("gcc", "program"), ("clang", "program"),
                                        ("gcc", "first.o"), ("clang", "shapes.o"),
                                        ("clang-shared", "program"), ("gcc-debuglink", "program")])
def test_compilers_tables_agree(case, name):
    report = check(matrix.program(case).with_name(name))
    assert report["agree"] > 0.9 * report["instructions"] > 20


def test_libc_and_python():
    for path, status in (("/lib/x86_64-linux-gnu/libc.so.6", 1), ("/usr/bin/python3.11", 0)):
        report = check(path, "--threads=1", status=status)
        assert report == check(path, "--threads=3", status=status)
        assert report["agree"] >= 0.995 * report["instructions"] > 100_000
        # libc's hand-written __mpn_addmul_1 and __mpn_submul_1 push without saying so.
        assert len(report["faults"]) == 2 * status


def test_what_it_cannot_check_is_named(tmp_path):
    def refusal(path):
        return ask(JITLAMP, "check-unwind", path, status=2).errors
    assert "i386" in refusal(matrix.program("gcc-i386"))
    sample.Recipe("gcc", "-g0 -fno-asynchronous-unwind-tables").build(tmp_path)
    assert "no unwind tables" in refusal(tmp_path / "first.o")
    run("strip", matrix.program("gcc"), "-o", tmp_path / "bare")
    assert "no symbol table" in ask(JITLAMP, "check-unwind", tmp_path / "bare").output
    elf.patch(tmp_path / "bare", ".eh_frame", 0, b"\xf0\xff\xff\x7f")
    assert ".eh_frame+0x0" in refusal(tmp_path / "bare")


@pytest.mark.parametrize("name", ["program", "first.o"])
def test_random_damage_never_crashes_it(name, tmp_path):
    whole, chance = matrix.program("gcc").with_name(name), random.Random(name)
    sections = [each for each in elf.sections(whole)
                if "eh_frame" in each.name or "X" in each.flags]
    for turn in range(150):
        data = bytearray(whole.read_bytes())
        for section in chance.choices(sections, k=1 + turn // 10):
            data[section.offset + chance.randrange(section.size or 1)] = chance.randrange(256)
        (tmp_path / "damaged").write_bytes(data)
        assert subprocess.run([JITLAMP, "check-unwind", tmp_path / "damaged"], capture_output=True,
                              timeout=60).returncode in (0, 1, 2), turn


@pytest.mark.parametrize("wrong, sound", [
    (".eh_frame", ".debug_frame"), (".debug_frame", ".eh_frame"),
    (".eh_frame, .debug_frame", ".eh_frame, .debug_frame")])
def test_both_tables_are_checked_and_each_function_counts_once(wrong, sound, tmp_path):
    bodies = {"wrong.s": (wrong, "function bad; push rbx; nop; pop rbx; ret; end bad\n"),
              "sound.s": (sound, "".join(f"function f{at}; saved rbx; popped rbx; ret; end f{at}\n"
                                         for at in range(20)))}
    for name, (sections, body) in bodies.items():
        (tmp_path / name).write_text(f"{MACROS}.cfi_sections {sections}\n{body}")
    run("gcc", "-shared", "-nostdlib", *bodies, "-o", "both", cwd=tmp_path)
    report = json.loads(ask(JITLAMP, "check-unwind", "--json", tmp_path / "both", status=1).output)
    assert [(each["function"], each["section"]) for each in report["faults"]] == [
        ("bad", wrong.split(",")[0])]
    assert (report["functions"], report["without_tables"]) == (21, 0)
