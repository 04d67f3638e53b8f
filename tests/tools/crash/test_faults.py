"""Stack overflows, and the fault behind a handler."""
import mmap
import os
import re
import signal
import subprocess

import pytest

from support import JITLAMP
from tools.crash.causes import builder, crash, read
from tools.crash.cores import allow_cores, dumped_in, gdb_core, kernel_core
from tools.crash.reports import text

PLAIN = "gcc -O1 -g -pthread -w"
MADV_GUARD_INSTALL = 102


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    return builder(tmp_path_factory, "faulting.c")


def fitted(steps):
    """Before Linux 6.13 no guard lacks a mapping, so the other kind stands in."""
    try:
        mmap.mmap(-1, 4096, mmap.MAP_PRIVATE).madvise(MADV_GUARD_INSTALL)
    except OSError:
        steps = steps.replace("marked-guard", "mapped-guard")
    return steps.split()


@pytest.mark.parametrize("steps", [
    f"{stack} {handler} {fault}" for stack in ["", "thread", "mapped-guard", "marked-guard"]
    for handler, fault in [("", "recurse"), ("", "leap"), ("other-stack aborting", "recurse"),
                           ("other-stack info unblocked raising", "leap")]] + [
    "huge", "mapped-guard jump-guard", "marked-guard jump-guard", "aborting recurse",
    "thread aborting recurse", "marked-guard aborting recurse", "marked-guard aborting leap",
    "other-stack raising recurse", "thread other-stack raising recurse"])
def test_an_overflow(build, steps, tmp_path):
    assert crash([build(PLAIN), *fitted(steps)], tmp_path)["stack_overflow"]


@pytest.mark.parametrize("command, dump", [
    (PLAIN, gdb_core), ("clang-19 -O0 -w", kernel_core),
    ("gcc -O2 -w -static -s -fstack-clash-protection", kernel_core)])
@pytest.mark.parametrize("steps", ["recurse", "thread leap"])
def test_an_overflow_in_other_builds_and_cores(build, command, dump, steps, tmp_path):
    found = crash([build(command), *steps.split()], tmp_path, dump=dump)
    assert found["stack_overflow"] and 200_000 < found["stack_used"] < 600_000


@pytest.mark.parametrize("steps", [
    "write", "below-stack write", "mapped-guard write", "mapped-guard approach-end",
    "marked-guard approach-end", "mapped-guard other-stack aborting approach-end", "overrun-top",
    "mapped-guard overrun-top", "run-stack", "protect-local", "send",
    "mapped-guard noncanonical approach-end", "noncanonical call", "mapped-guard aborting write"])
def test_a_fault_near_a_stack_is_no_overflow(build, steps, tmp_path):
    found = crash([build(PLAIN), *fitted(steps)], tmp_path)
    assert (found["original_fault"] or found["signal"])["name"] in ("SIGSEGV", "SIGBUS")
    assert not found["stack_overflow"]


def test_an_overflow_under_asan(build, tmp_path):
    options = "abort_on_error=1:disable_coredump=0:symbolize=0:detect_stack_use_after_return=0"
    found = crash([build(f"{PLAIN} -fsanitize=address"), "recurse"], tmp_path,
                  env={"ASAN_OPTIONS": options})
    assert found["stack_overflow"] and found["signal"]["name"] == "SIGABRT"


@pytest.mark.parametrize("code, address", [
    ("import ctypes; ctypes.string_at(0x40, 1)", "0x40"),
    ("import json, sys; sys.setrecursionlimit(10**8); json.loads('[' * 10**6)", None)])
def test_pythons_faulthandler(code, address, tmp_path):
    found = crash(["/usr/bin/python3", "-X", "faulthandler", "-c", code], tmp_path)
    assert found["signal"]["sender"] and found["stack_overflow"] == (not address)
    assert not address or found["original_fault"]["address"] == address


@pytest.mark.parametrize("handler", ["aborting", "info aborting", "unblocked raising", "raising"])
@pytest.mark.parametrize("fault", ["write", "read-only write", "noncanonical write", "call",
                                   "past-file write", "divide", "trap"])
def test_the_original_fault_is_the_one_that_the_kernel_gives(build, handler, fault, tmp_path):
    def core_of(steps):
        return crash(["setarch", "-R", build(PLAIN), *steps.split()], tmp_path,
                     program=build(PLAIN))

    bare, handled = core_of(fault), core_of(f"{handler} {fault}")
    assert not bare["original_fault"] and handled["signal"]["sender"]
    assert handled["original_fault"] == {
        **bare["signal"], "code": bare["signal"]["code"] if "info" in handler else None}


def test_a_handler_that_returned_from_another_stack(build, tmp_path):
    found = crash([build(PLAIN), "other-stack", "raising", "write"], tmp_path)
    assert found["original_fault"]["address"] == "0x28"


@pytest.mark.parametrize("steps", [
    "aborting alarm", "aborting send", "raising send", "recovering write abort",
    "recovering write aborting send", "recovering write aborting alarm",
    "other-stack info recovering write aborting alarm", "recovering divide aborting alarm"])
def test_an_old_fault_is_not_the_cause(build, steps, tmp_path):
    for _ in range(8 if "alarm" in steps else 1):
        found = crash([build(PLAIN), *steps.split()], tmp_path)
        assert not found["original_fault"] and not found["threads"][0]["handling"]


def test_the_text(build, tmp_path):
    program = build(PLAIN)
    output = text(program, kernel_core([program, "other-stack", "aborting", "recurse"], tmp_path))
    assert re.search(r"\nSIGSEGV at address 0x\w+: nothing is mapped there\n"
                     r"The cause is a stack overflow: the thread's frames take 2\d\d\.\d kB\n"
                     r"Its handler ended with SIGABRT, sent by the process itself\n", output)


WAITING = """#include <signal.h>
#include <stdlib.h>
#include <unistd.h>
static void end(int number) { END; }
static void go_on(int number) {}
int main(void) {
    static char stack[1 << 16];
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, 0);
    sigaction(SIGUSR1,
              &(struct sigaction){.sa_handler = go_on, .sa_flags = SA_SIGINFO | SA_ONSTACK}, 0);
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = end, .sa_flags = SA_RESETHAND | FLAGS}, 0);
    raise(SIGUSR1);
    write(1, "\\n", 1);
    for (;;) pause();
}"""


def killed(command, directory):
    """The core of a program that gets a SIGSEGV once it has printed a line."""
    with subprocess.Popen(command, cwd=directory, stdout=subprocess.PIPE,
                          preexec_fn=allow_cores) as child:
        child.stdout.readline()
        child.send_signal(signal.SIGSEGV)
    return dumped_in(directory)


@pytest.mark.parametrize("end, flags, earlier", [
    ("abort()", "SA_SIGINFO", None), ("abort()", "SA_SIGINFO|SA_ONSTACK", None),
    ("raise(number)", "SA_SIGINFO", None), ("raise(number)", "SA_SIGINFO|SA_NODEFER", None),
    ("abort()", "0", "in handler"), ("abort()", "SA_ONSTACK", "in handler"),
    ("raise(number)", "0", "possible"), ("raise(number)", "SA_SIGINFO|SA_ONSTACK", "possible")])
def test_a_signal_from_outside_behind_a_handler(end, flags, earlier, tmp_path):
    program = tmp_path / "program"
    subprocess.run([*PLAIN.split(), f"-DEND={end}", f"-DFLAGS={flags}", "-xc", "-", "-o", program],
                   input=WAITING, text=True, check=True)
    core = killed([program], tmp_path)
    found, headline = read(program, core), text(program, core).splitlines()[1]
    assert found["earlier_signal"] == earlier
    if earlier:
        assert not found["original_fault"] and "handler" in headline
    else:
        assert headline == f"SIGSEGV, sent by process {os.getpid()}"


def test_a_stack_that_ends_early_may_hide_a_handler(tmp_path):
    program = tmp_path / "program"
    subprocess.run(["gcc", "-O2", "-DEND=abort()", "-DFLAGS=SA_SIGINFO", "-xc", "-", "-o", program],
                   input=WAITING, text=True, check=True)
    core = killed([program], tmp_path)
    program.unlink()
    report = subprocess.run([JITLAMP, "crash", core], capture_output=True, text=True).stdout
    assert "perhaps in the handler of an earlier fault" in report.splitlines()[1]


@pytest.mark.parametrize("steps", ["abort", "send", "info raising send"])
def test_a_signal_of_its_own_has_no_earlier_one(build, steps, tmp_path):
    found = crash([build(PLAIN), *steps.split()], tmp_path)
    assert not found["earlier_signal"] and not found["original_fault"]


def test_the_kernel_sends_sigxfsz_in_the_name_of_the_process(tmp_path):
    code = ("import os, resource, signal; signal.signal(signal.SIGXFSZ, signal.SIG_DFL);"
            "resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 30, 1 << 30));"
            "os.pwrite(os.memfd_create('far'), b'x', 1 << 31)")
    found = crash(["/usr/bin/python3", "-c", code], tmp_path)["signal"]
    assert "limit" in found["cause"] and not found["sender"]


def test_an_overflow_that_leaves_no_room_is_no_protection_fault(build, tmp_path):
    assert "no room" in crash([build(PLAIN), "aborting", "recurse"], tmp_path)["signal"]["cause"]


TRAPPING = """#define _GNU_SOURCE
#include <fenv.h>
#include <float.h>
#include <signal.h>
#include <stdlib.h>
static void end(int number) { signal(number, SIG_DFL); raise(number); }
int main(int count, char **arguments) {
    volatile TYPE pairs[][2] = {{1, 0}, {0, 0}, {LIMIT(MAX), 0.25}, {LIMIT(MIN), 3e10}, {1, 3}};
    int traps[] = {FE_DIVBYZERO, FE_INVALID, FE_OVERFLOW, FE_UNDERFLOW, FE_INEXACT};
    int kind = atoi(arguments[1]);
    if (count > 2) signal(SIGFPE, end);
    feenableexcept(traps[kind]);
    pairs[0][0] = pairs[kind][0] / pairs[kind][1];
    return pairs[0][0] > 0;
}"""


@pytest.mark.parametrize("kind, prefix", [("double", "DBL"), ("long double", "LDBL")])
def test_a_floating_point_trap_is_the_one_that_the_kernel_gives(kind, prefix, tmp_path):
    program = tmp_path / "program"
    subprocess.run([*PLAIN.split(), "-no-pie", f"-DTYPE={kind}", f"-DLIMIT(end)={prefix}_##end",
                    "-xc", "-", "-o", program, "-lm"], input=TRAPPING, text=True, check=True)
    causes = set()
    for trap in "01234":
        bare = crash([program, trap], tmp_path / trap)["signal"]
        handled = crash([program, trap, "handled"], tmp_path / f"{trap}-handled")
        assert handled["original_fault"] == {**bare, "code": None}
        causes.add(bare["cause"])
    assert len(causes - {None}) == 5
