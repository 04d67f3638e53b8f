"""Breakpoints in a runtime that announces an object before its code is in place."""
import re

import pytest

from debugger.drive import ARENA, COMPLAINTS, HOSTS, OUR_GDB
from support import run

MOST = 6  # more than there are debug registers


@pytest.fixture(scope="module")
def objects(tmp_path_factory):
    """eN adds N + 1, on line 2 of eN.c. The odd ones have no prologue to put a breakpoint after."""
    directory = tmp_path_factory.mktemp("early")
    for number in range(MOST):
        (directory / f"e{number}.c").write_text(
            f"int e{number}(int x) {{\n  return x + {number + 1};\n}}\n")
        run("gcc", "-g", f"-O{number % 2}", "-fcf-protection=none", "-nostdlib", "-static",
            f"-Wl,-e0,-Ttext={ARENA + 0x4000 * (number + 1):#x},--build-id=none", f"e{number}.c",
            "-o", f"e{number}", cwd=directory)
    return [directory / f"e{number}" for number in range(MOST)]


def check(objects, way, count, *, first=(), location="e{}", resume="run"):
    """Each function must stop in both of its calls, and then give the right result."""
    breaks = [f"break {location.format(number)}" for number in range(count)]
    output = run(*OUR_GDB.quick_command(*first, *breaks, resume, *["continue"] * 2 * count),
                 "--args", HOSTS / "host_early", way, *objects[:count], status=None, timeout=600)
    assert not COMPLAINTS.search(output), output
    expected = [text for number in reversed(range(count)) for text in (
        f"e{number} (x=0)", f"e{number} (x={number + 1})", f"returned {2 * number + 2}")]
    seen = re.findall(r"e\d \(x=\d+\)|returned -?\d+|SIG\w+|done", output)
    assert seen == [*expected, "done"], output


@pytest.mark.parametrize("way", ["store", "alias", "pwrite", "mprotect"])
@pytest.mark.parametrize("more", ["", "thread", "bare", "stale"])
def test_however_the_code_gets_there(objects, way, more):
    check(objects, f"{way} {more}", 2)


@pytest.mark.parametrize("way", ["store", "alias thread", "pwrite"])
def test_more_objects_than_debug_registers(objects, way):
    check(objects, way, MOST)


def test_a_signal_at_a_hidden_breakpoint_leaves_the_registers_alone(objects):
    check(objects, "pwrite alarm", 2)


def test_by_line(objects):
    check(objects, "store", 2, location="e{}.c:2")


@pytest.mark.parametrize("way", ["store", "pwrite"])
def test_a_breakpoint_that_is_set_between_the_announcement_and_the_copy(objects, way):
    check(objects, way, 2, first=["tbreak announced", "run"], resume="continue")


def test_the_users_watchpoints_keep_their_registers(objects):
    watches = [f"watch -l ((long *)objects[15].image)[{index}]" for index in range(4)]
    check(objects, "store", 2, first=["start", *watches], resume="continue")
