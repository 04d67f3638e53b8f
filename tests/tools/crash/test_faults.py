"""Stack overflows, and the fault behind a handler."""
import mmap
import re

import pytest

from tools.crash.causes import builder, crash
from tools.crash.cores import gdb_core, kernel_core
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
