"""The causes in AArch64's cores, which qemu-user writes. The native command reads them."""
import json
import re
import struct

import pytest

from support import BUILD, run
from tools.crash.causes import HERE, message
from tools.crash.cores import run_to_death
from tools.crash.test_locks import expected, labels_in, summary
from tools.crash.test_messages import THROWN

NATIVE = BUILD.parent.parent / "jitlamp"
GCC = ["aarch64-linux-gnu-gcc", "-static", "-g", "-O1", "-w"]
NT_ARM_TLS = 0x401
PRINT_THREAD_POINTER = """#include <stdio.h>
__attribute__((constructor)) static void show(void) {
    fprintf(stderr, "pointer %p\\n", __builtin_thread_pointer());
}"""


def dump(directory, *command):
    output = run_to_death(["qemu-aarch64", "-s", "262144", *command], directory)
    core, = directory.glob("qemu_*.core")
    return core, output


def read(program, core):
    return json.loads(run(NATIVE, "crash", "--json", "--frames=8", program, core, status=None))


def add_thread_pointer(core, pointer):
    """The kernel writes this note and qemu does not. The notes move to the end, to have room."""
    data = bytearray(core.read_bytes())
    header, = struct.unpack_from("<Q", data, 32)
    offset, _, _, size = struct.unpack_from("<4Q", data, header + 8)
    notes = data[offset:offset + size] + struct.pack("<3I8sQ", 6, 8, NT_ARM_TLS, b"LINUX", pointer)
    struct.pack_into("<4Q", data, header + 8, len(data), 0, 0, len(notes))
    core.write_bytes(data + notes)


@pytest.fixture(scope="module")
def faulting(tmp_path_factory):
    program = tmp_path_factory.mktemp("faulting") / "program"
    run(*GCC, HERE / "faulting.c", "-o", program)
    return program


@pytest.mark.parametrize("steps, is_overflow", [
    ("thread other-stack info aborting recurse", True),
    ("thread other-stack info aborting leap", True),
    ("mapped-guard other-stack info aborting jump-guard", True),
    ("mapped-guard other-stack info aborting approach-end", False),
    ("info unblocked raising write", False)])
def test_a_fault_behind_a_handler(faulting, steps, is_overflow, tmp_path):
    found = read(faulting, dump(tmp_path, faulting, *steps.split())[0])
    assert found["original_fault"]["name"] == "SIGSEGV" and found["stack_overflow"] == is_overflow


def test_an_assertion(faulting, tmp_path):
    core, output = dump(tmp_path, faulting, "assert")
    assert message(read(faulting, core), "text") == (output.splitlines()[0],)


def test_exceptions(tmp_path):
    (tmp_path / "pointer.cc").write_text(PRINT_THREAD_POINTER)
    program = tmp_path / "program"
    run("clang++-19", "--target=aarch64-linux-gnu", "-static", "-g", "-O2", "-w", "-o", program,
        HERE / "throwing.cpp", tmp_path / "pointer.cc")
    for way in ["plain", "pointer", "literal", "member", "computed", "virtual-base", "int"]:
        core, output = dump(tmp_path / way, program, way)
        add_thread_pointer(core, int(re.search(r"pointer (0x\w+)", output)[1], 16))
        assert message(read(program, core), "type", "text") == THROWN[way]


def test_locks(tmp_path):
    """A stream's lock names its owner by a thread pointer, which these cores lack."""
    program = tmp_path / "program"
    run(*GCC, "-DHOST_FUTEX=202", HERE / "locking.c", "-o", program)
    core, output = dump(tmp_path, program, "stuck", "abort")
    waits, cycles = expected("stuck")
    assert summary(read(program, core), labels_in(output)) == (
        {label: wait for label, wait in waits.items() if label != "printer"},
        [cycle for cycle in cycles if "printer" not in cycle])
