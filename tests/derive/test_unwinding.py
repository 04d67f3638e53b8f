"""Frames whose size is not a constant, under libgcc, the debuggers and `jitlamp crash`.

Each function calls rdi, and has 32 in rsi."""
import json
import re

import pytest

from derive import stops
from derive.engine import (CFA, CFA_INDIRECT, IN_REGISTER, SAVED, SAVED_AT_FP, SAVED_AT_SP, UNKNOWN,
                           Function)
from support import BUILD, run
from tools.crash import cores

HOST = BUILD / "tests/derive/derive_unwinding_host"
CAUGHT, TERMINATED = "caught 1003 1012 1013 1014 1015\n", "terminated\n"
FRAME = "push rbp; mov rbp, rsp; "
CALL = "mov ebx, 0xbad; here: call rdi; "
SWITCH = (f"push rbx; .byte {{}}; .long cold - back; back: {CALL} pop rbx; ret; "
          "cold: push rdi; push rsi; call rdi; pop rsi; pop rdi; jmp back")

FOLLOWED = {
    "aligned": f"{FRAME} and rsp, -32; sub rsp, 64; mov [rsp+32], rbx; {CALL} mov rbx, [rsp+32]; "
               "leave; ret",
    "alloca": f"{FRAME} sub rsp, rsi; push rbx; push r12; xor r12d, r12d; {CALL} pop r12; pop rbx; "
              "leave; ret",
    "realigned as gcc does": f"lea r10, [rsp+8]; and rsp, -32; push [r10-8]; {FRAME} push r10; "
                             f"push rbx; sub rsp, rsi; {CALL} lea rsp, [rbp-16]; pop rbx; pop r10; "
                             "pop rbp; lea rsp, [r10-8]; ret",
    "rsp in its frame": "push rbx; mov rax, rsp; and rsp, -64; sub rsp, 128; mov [rsp+64], rax; "
                        f"{CALL} mov rsp, [rsp+64]; pop rbx; ret",
    "enter": f"enter 32, 0; mov [rbp-8], rbx; {CALL} mov rbx, [rbp-8]; leave; ret",
    "size in a register": f"push rbx; mov eax, 4096; sub rsp, rax; {CALL} add rsp, 4096; "
                          "pop rbx; ret",
    "call by a jump": "push rbx; mov ebx, 0xbad; lea rax, [rip+1f]; push rax; jmp rdi; "
                      "1: pop rbx; ret",
    "switch off": SWITCH.format(0xa9),
    "switch on": SWITCH.format(0xe9)}
# The callee happens to leave xmm5 and r11 alone.
NOT_FOLLOWED = {
    "in xmm5": (f"push rax; movq xmm5, rbx; {CALL} movq rbx, xmm5; pop rax; ret",
                "register is lost"),
    "in r11": (f"push rax; mov r11, rbx; {CALL} mov rbx, r11; pop rax; ret", "register is lost"),
    "frame in r11": ("mov r11, rsp; and rsp, -32; here: call rdi; mov rsp, r11; ret",
                     "unknown amount")}
EVERY = {**FOLLOWED, **{name: text for name, (text, _) in NOT_FOLLOWED.items()}}


def host(mode, directory, function=None, rules=()):
    numbers = [number for rule in rules for number in function.resolve(rule)]
    return run(HOST, mode, directory / "code", *numbers, cwd=directory)


@pytest.mark.parametrize("name", FOLLOWED)
def test_a_throw_gives_the_catcher_its_registers(tmp_path, name):
    assert Function(tmp_path, FOLLOWED[name]).derive().notes == []
    assert host("throw", tmp_path) == CAUGHT
    totals = json.loads(host("verify", tmp_path))
    assert totals["whole_frames"] == totals["steps"] > 5


@pytest.mark.parametrize("name", NOT_FOLLOWED)
def test_a_throw_stops_where_a_register_is_lost(tmp_path, name):
    text, reason = NOT_FOLLOWED[name]
    function = Function(tmp_path, text).derive()
    assert reason in function.reasons(function.labels["here"] + 1)
    assert host("throw", tmp_path) == TERMINATED
    assert re.search(r" generated\n\(this function has no frame rules", host("print", tmp_path))


@pytest.mark.parametrize("name", EVERY)
def test_libgcc_is_right_or_stops_at_every_step(tmp_path, name):
    Function(tmp_path, EVERY[name])
    right, ended, wrong = map(int, host("step", tmp_path).split())
    rests_on_scratch = name in ("realigned as gcc does", "rsp in its frame", *NOT_FOLLOWED)
    assert right > 1 and not wrong and bool(ended) == rests_on_scratch


@pytest.mark.parametrize("name", FOLLOWED)
def test_derived_rules_pass_as_claims(tmp_path, name):
    function = Function(tmp_path, FOLLOWED[name])
    function.derive(claims=function.derive().rules)
    assert function.agreed_count == function.instruction_count > 5


def test_a_frame_that_libgcc_cannot_follow_in_a_call_is_noted(tmp_path):
    function = Function(tmp_path, EVERY["frame in r11"]).derive(
        calls=[("here", 0, 0, False, 0, 1 << 11)])
    inside = function.labels["here"] + 1
    assert function.frame(inside) == "r11+8" and "System V" in function.reasons(inside)


PLAIN = [(0, CFA, "rsp", 16)]


@pytest.mark.parametrize("name, rules, outcome", [
    ("aligned", [(4, CFA, "rbp", 16), (4, SAVED, "rbp", -16), ("here", SAVED_AT_SP, "rbx", 32)],
     CAUGHT),
    ("realigned as gcc does", [("here", CFA, "rbp", -8), ("here", CFA_INDIRECT, 0, 0),
                               ("here", SAVED_AT_FP, "rbp", 0), ("here", SAVED_AT_FP, "rbx", -16)],
     CAUGHT),
    ("call by a jump", [*PLAIN, (0, SAVED, "rbx", -16), (0, UNKNOWN, "rsi", 0)], CAUGHT),
    ("in xmm5", [*PLAIN, (0, UNKNOWN, "rbx", 0)], TERMINATED),
    ("in xmm5", [*PLAIN, (0, IN_REGISTER, "rbx", "xmm5")], TERMINATED),
    ("in r11", [*PLAIN, (0, IN_REGISTER, "rbx", "r11")], TERMINATED),
    ("in r11", [*PLAIN, (0, IN_REGISTER, "ra", "r11")], TERMINATED),
    ("frame in r11", [(0, CFA, "r11", 8)], TERMINATED),
    ("frame in r11", [(0, CFA, "rbx", 0), (0, CFA_INDIRECT, 0, 0), (0, UNKNOWN, "ra", 0)],
     TERMINATED)])
def test_rules_written_by_hand(tmp_path, name, rules, outcome):
    assert host("throw", tmp_path, Function(tmp_path, EVERY[name]), rules) == outcome


CATCHER = r"""
#include <cstdio>
#include <cstdlib>
#include <exception>
extern "C" void generated(void (*)(), long);
int main(int count, char **) {
    std::set_terminate([] { std::puts("terminated"); std::exit(0); });
    register long rbx asm("rbx") = 1003;
    asm volatile("" : "+r"(rbx));
    try { generated(count > 1 ? std::abort : +[] { throw 1; }, 32); }
    catch (int) { asm volatile("" : "+r"(rbx)); std::printf("caught %ld\n", rbx); }
}"""


@pytest.fixture(scope="module")
def catcher(tmp_path_factory):
    path = tmp_path_factory.mktemp("catcher") / "catcher.o"
    run("g++", "-O1", "-g", "-c", "-xc++", "-", "-o", path, input=CATCHER)
    return path


@pytest.mark.parametrize("name, outcome", [("realigned as gcc does", "caught 1003\n"),
                                           ("in xmm5", TERMINATED)])
def test_a_throw_through_an_object_file(tmp_path, catcher, name, outcome):
    Function(tmp_path, EVERY[name])
    host("object", tmp_path)
    run("g++", catcher, "generated.o", cwd=tmp_path)
    assert run(tmp_path / "a.out") == outcome


@pytest.mark.parametrize("name", ["realigned as gcc does", "rsp in its frame", "call by a jump"])
def test_the_debuggers_find_the_caller_and_its_registers(tmp_path, name):
    Function(tmp_path, FOLLOWED[name])
    assert "$1 = 1003" in gdb_in_callee(tmp_path, "frame function call_generated", "print $rbx")
    shown = run("lldb-19", "-x", "-b", "-o", "b do_nothing", "-o", "run", "-o", "frame select 2",
                "-o", "register read -f d rbx", "--", HOST, "return", tmp_path / "code")
    assert re.search(r"frame #2: .*call_generated", shown) and "rbx = 1003" in shown
    assert callers_in_core([HOST, "crash", tmp_path / "code"], tmp_path)[0] == "call_generated"


def gdb_in_callee(directory, *commands):
    options = [word for each in ("break do_nothing", "run", *commands) for word in ("-ex", each)]
    return run("gdb", "-nx", "-batch", *options, "--args", HOST, "return", directory / "code")


def callers_in_core(command, directory):
    cores.kernel_core(command, directory / "run")
    names = [frame["function"] for frame in stops.frames_in(BUILD, command[0], directory / "run")]
    return names[names.index("generated") + 1:]


def test_a_crash_report_derives_such_a_frame_where_there_is_no_table(tmp_path, catcher):
    run("as", "--noexecstack", "-o", tmp_path / "bare.o", input=(
        f".intel_syntax noprefix; .globl generated; .type generated, @function; generated: "
        f"{FOLLOWED['rsp in its frame'].replace('here:', '')}; .size generated, . - generated\n"))
    run("g++", catcher, "bare.o", cwd=tmp_path)
    assert callers_in_core([tmp_path / "a.out", "abort"], tmp_path)[0] == "main"


def test_a_debugger_passes_a_lost_register_and_stops_at_a_declined_frame(tmp_path):
    for name, goes_on in ("in xmm5", True), ("frame in r11", False):
        Function(tmp_path, EVERY[name])
        stack = gdb_in_callee(tmp_path, "bt")
        assert " in generated " in stack and ("call_generated" in stack) == goes_on
