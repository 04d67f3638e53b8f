"""A host with no flag set, under the stubs that gdb reaches with `target remote`."""
import contextlib
import os
import struct
import subprocess
import time
from pathlib import Path

import pytest

from debugger.drive import HOSTS, MARK, OUR_GDB, STOCK_GDB, objects_in
from support import run

# f900 takes a freed function's place, and more are added during the `finish`.
DOES = "add:0:20 free:7 put:7:900 call:3,7,19,inside,end"
INSIDE = "add:290:300"


@contextlib.contextmanager
def started(*command, **options):
    with subprocess.Popen(list(map(str, command)), stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


@contextlib.contextmanager
def gdbserver(_directory, *program):
    yield "| gdbserver - " + " ".join(f"'{word}'" for word in program)


@contextlib.contextmanager
def qemu(directory, *program):
    socket = directory / "stub"
    with started("qemu-x86_64", "-g", "stub", *program, cwd=directory) as process:
        while not socket.exists():
            assert process.poll() is None
            time.sleep(0.05)
        yield socket


@contextlib.contextmanager
def valgrind(directory, *program):
    prefix = f"--vgdb-prefix={directory}/pipe"
    with started("valgrind", "-q", "--tool=none", "--vgdb-error=0", prefix, *program) as process:
        yield f"| vgdb --wait=100 --max-invoke-ms=0 {prefix} --pid={process.pid}"


def debug(debugger, target, *commands):
    return debugger.run("set sysroot /", "set remotetimeout 100", f"target remote {target}",
                        *commands, allow="jitlamp: the target is remote")


@pytest.mark.parametrize("stub, debugger", [
    (gdbserver, STOCK_GDB), (qemu, STOCK_GDB), (valgrind, STOCK_GDB), (qemu, OUR_GDB)],
    ids=lambda each: getattr(each, "__name__", str(each)))
def test_breakpoints_backtraces_and_finish(stub, debugger, tmp_path, monkeypatch):
    if stub is qemu:  # It describes its registers in XML, which conda-forge's gdb cannot parse.
        monkeypatch.setattr("debugger.drive.GDB", "gdb")
        monkeypatch.setenv("JITLAMP_GDB", "gdb")
    with stub(tmp_path, HOSTS / "host", DOES, INSIDE) as target:
        output = debug(debugger, target, "break f19", "continue", MARK, "bt", MARK, "finish",
                       "bt", MARK, "info line f299", "kill")
    assert output.parts[1].frames == ["f19:192", "f900:9003", "f3:33"], output
    assert output.parts[2].frames[-2:] == ["f900:9004", "f3:33"], output
    assert 'Line 2991 of "gen.src"' in output.parts[3], output


@contextlib.contextmanager
def waiting_in_valgrind(directory, does, **options):
    """Gives a function that attaches gdb at the host's next `wait`, and lets the host go on."""
    prefix = f"--vgdb-prefix={directory}/pipe"
    with started("valgrind", "-q", "--tool=none", prefix, HOSTS / "host", does, " ",
                 **options) as process:
        def attach(*commands):
            while "waiting" not in (line := process.stdout.readline()):
                assert line, "the host ended"
            go = f"python _ = open('/proc/{process.pid}/fd/0', 'wb', 0).write(b'\\n')"
            return debug(STOCK_GDB, f"| vgdb {prefix} --pid={process.pid}", go, *commands)
        yield attach


def test_a_debugger_that_comes_to_valgrind_late(tmp_path):
    with waiting_in_valgrind(tmp_path, "add:0:100 wait add:100:120 call:3,119,crash") as attach:
        output = attach("continue", MARK, "bt", "kill")
    assert output.parts[1].frames == ["f119:1193", "f3:33"], output


PREEMPTS_AT_FIRST = """
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>
int getrusage(__rusage_who_t whose, struct rusage *usage)
{
    static long extra;
    int status = syscall(SYS_getrusage, whose, usage);
    usage->ru_nivcsw += extra += extra < 50;
    return status;
}
"""


def test_the_host_merges_again_after_preemptions_and_after_a_debugger(tmp_path):
    """Both look like a debugger for a time. Under one, each function stays an object."""
    run("gcc", "-shared", "-fPIC", "-xc", "-", "-o", tmp_path / "busy.so", input=PREEMPTS_AT_FIRST)
    with waiting_in_valgrind(tmp_path, "add:0:500 wait add:500:510 checkpoint add:510:1000 wait "
                                       "add:1000 call:3,505,1000,crash",
                             env={**os.environ, "LD_PRELOAD": tmp_path / "busy.so"}) as attach:
        first = attach("maint info jit", "break checkpoint", "continue", MARK, "info line f509",
                       "detach")
        second = attach("maint info jit", "continue", MARK, "bt", "kill")
    assert 0 < objects_in(first) < 100 and 0 < objects_in(second) < 100
    assert 'Line 5091 of "gen.src"' in first.parts[1]
    assert second.parts[1].frames == ["f1000:10003", "f505:5053", "f3:33"], second


RR_VDSO = Path("/usr/lib/rr/librrpage.so")
GIVES_VDSO = """
#include <dlfcn.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <fcntl.h>
unsigned long getauxval(unsigned long type)
{
    if (type != AT_SYSINFO_EHDR)
        return ((unsigned long (*)(unsigned long))dlsym(RTLD_NEXT, "getauxval"))(type);
    return (unsigned long)mmap((void *)ADDRESS, 4096, PROT_READ, MAP_PRIVATE | MAP_FIXED,
                               open(PATH, O_RDONLY), 0);
}
"""


def test_rrs_vdso_is_recognised(tmp_path):
    """rr needs performance counters, which most virtual machines lack. So the host is only given
    rr's vDSO, at its own address. It must then ignore gdb's breakpoints, and merge nothing."""
    content = RR_VDSO.read_bytes()
    first_segment, = struct.unpack_from("<Q", content, 32)
    address, = struct.unpack_from("<Q", content, first_segment + 16)
    run("gcc", "-shared", "-fPIC", "-D_GNU_SOURCE", f"-DADDRESS={address}", f'-DPATH="{RR_VDSO}"',
        "-xc", "-", "-o", tmp_path / "vdso.so", input=GIVES_VDSO)
    output = STOCK_GDB.run(f"set exec-wrapper env LD_PRELOAD={tmp_path}/vdso.so", "run", MARK,
                           "maintenance info jit", does="add:0:140 call:3,crash")
    assert objects_in(output.parts[1]) >= 140, output
