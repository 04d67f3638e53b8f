"""`jitlamp gdb` is killed. The host must be whole, and a later stock debugger must work."""
import re
import subprocess

import pytest

from debugger.drive import HOSTS, MARK, OUR_GDB, STOCK_GDB, STOCK_LLDB, waiting_host
from support import run

DOES = "add:0:700 wait checkpoint wait free:699 add:700:1000 put:699:9000 call:1,699,999,crash"
FRAMES = ["f999:9993", "f9000:90003", "f1:13"]

# Kills gdb just before the extension's Nth command or write, or else says that it made fewer.
DIE = """
import os, sys, gdb
left = {}
def count(frame, event, function):
    global left
    if event == "c_call" and function.__name__ in ("execute", "pwrite", "write_memory"):
        left -= gdb.selected_inferior().pid != 0
        if left == 0:
            os.kill(os.getpid(), 9)
sys.setprofile(count)
"""


def check_stock(debugger, process, host="host"):
    go = (f"python _ = open('/proc/{process.pid}/fd/0', 'wb', 0).write(b'\\n\\n')",)
    output = debugger.run(f"attach {process.pid}", (*go, go[0].replace("python", "script")),
                          "continue", MARK, "bt", host=host)
    assert output.parts[1].frames == FRAMES


def changed_code(process, host):
    """The addresses at which the program's code differs from its file's."""
    program = (HOSTS / host).read_bytes()
    folder = f"/proc/{process.pid}"
    with open(f"{folder}/maps") as maps, open(f"{folder}/mem", "rb", 0) as mem:
        span, _, offset = next(line for line in maps if "r-xp" in line).split()[:3]
        start, end = (int(part, 16) for part in span.split("-"))
        mem.seek(start)
        code = mem.read(end - start)
    offset = int(offset, 16)
    return [offset + at for at, (now, was) in enumerate(zip(code, program[offset:])) if now != was]


def address_of(symbol, host):
    return int(re.search(rf"(\w+) . {symbol}\n", run("nm", HOSTS / host)).group(1), 16)


@pytest.mark.parametrize("host", ["host", "host_plain"])
def test_at_any_step_of_attaching(host, tmp_path):
    for step in range(1, 1000, 7):
        (tmp_path / "die.py").write_text(DIE.format(step))
        with waiting_host("add:0:100 call:1,99,inside,end", inside="wait", host=host) as process:
            output = run(*OUR_GDB.command(f"source {tmp_path}/die.py", f"attach {process.pid}",
                                          "echo survived", "python left = -1"), status=None)
            assert not changed_code(process, host)
            stock = STOCK_GDB.run(f"attach {process.pid}", MARK, "bt", host=host)
        assert stock.parts[1].frames == ["f99:993", "f1:13"]
        if "survived" in output:
            break
    assert 20 < step < 990


def kill_while_running(process, *commands):
    with subprocess.Popen(OUR_GDB.command(f"attach {process.pid}", *commands, process.go,
                                          "continue"), stdin=subprocess.DEVNULL,
                          stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as gdb:
        assert "waiting" in process.stdout.readline()
        gdb.kill()


@pytest.mark.parametrize("debugger", [STOCK_GDB, STOCK_LLDB], ids=str)
@pytest.mark.parametrize("lock", ["", "mlockall"])
def test_while_the_host_runs(debugger, lock):
    with waiting_host(f"{lock} {DOES}") as process:
        kill_while_running(process)
        assert not changed_code(process, "host")
        check_stock(debugger, process)


def test_with_a_pending_breakpoint_it_leaves_what_stock_gdb_would():
    with waiting_host(DOES) as process:
        kill_while_running(process, "break f5000")
        assert changed_code(process, "host") == [address_of("__jit_debug_register_code", "host")]
        check_stock(STOCK_GDB, process)


def test_the_host_goes_on_alone():
    with waiting_host("add:0:700 wait wait add:700:2000 free:5 call:1,1999,end") as process:
        kill_while_running(process)
        assert process.communicate("\n")[0].split("\n") == ["returned 2", "done", ""]
