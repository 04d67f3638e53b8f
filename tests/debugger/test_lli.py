"""`jitlamp gdb` on unmodified lli-19, which makes one object for each function that is called."""
import re

import pytest

from debugger.drive import COMPLAINTS, MARK, OUR_GDB, Output
from support import run

COUNT = 120


@pytest.fixture(scope="module")
def lli(tmp_path_factory):
    """fN's statement is on line 3 N + 2. main calls each, and then crashes through a pointer."""
    directory = tmp_path_factory.mktemp("lli")
    lines = [f"int f{n}(int x) {{\n  return x + {n};\n}}" for n in range(COUNT)]
    lines += ["int crash(int *p) {\n  return *p;\n}", "int main(void) {\n  int sum = 0;"]
    lines += [f"  sum += f{n}(1);" for n in range(COUNT)] + ["  return crash(0) + sum;\n}\n"]
    (directory / "many.c").write_text("\n".join(lines))
    run("clang-19", "-g", "-emit-llvm", "-c", "many.c", cwd=directory)
    return ["lli-19", "--jit-kind=orc-lazy", directory / "many.bc"]


def debug(*commands, target):
    output = run(*OUR_GDB.command(*commands), *target, status=None)
    assert not COMPLAINTS.search(output), output
    return Output(output)


def frames(text):
    return re.findall(r"(?m)^#\d+ .*?(\w+) \(.*\) at many\.c:(\d+)", text)


def call_line(number):
    return str(3 * COUNT + 6 + number)


CRASH = [("crash", str(3 * COUNT + 2)), ("main", call_line(COUNT))]


def test_a_crash_loads_everything_in_one_file(lli):
    output = debug("run", "bt", "jitlamp status", target=["--args", *lli])
    assert frames(output) == CRASH
    assert f"{COUNT + 2} of {COUNT + 2} JIT objects are loaded, in 1 file." in output


def test_among_many_breakpoints_one_whose_name_a_library_has_too(lli):
    """gdb's symbol cache is then kept during a load. It has libm's variable for f3."""
    others = [f"break absent{number}" for number in range(20)]
    output = debug("break f1", "break f3", *others, "run", "continue", MARK, "bt",
                   target=["--args", *lli])
    assert frames(output.parts[1]) == [("f3", "11"), ("main", call_line(3))]


def test_breakpoints_finish_next_and_a_second_run(lli):
    # f3 is also a variable in libm's debug info, which gdb's symbol cache can confuse it with.
    output = debug("break f100", "break many.c:332", "run", MARK, "bt", "print x", "finish", "next",
                   "bt", "break f3", "continue", "bt", "run", "bt", target=["--args", *lli])
    assert frames(output.parts[1]) == [
        ("f100", "302"), ("main", call_line(100)), ("main", call_line(101)),
        ("f110", "332"), ("main", call_line(110)), ("f3", "11"), ("main", call_line(3))]
    assert "$1 = 1" in output and "Value returned is $2 = 101" in output


def test_a_core(lli, tmp_path):
    debug("run", f"gcore {tmp_path}/core", target=["--args", *lli])
    output = debug(MARK, "bt", "jitlamp status", target=["lli-19", tmp_path / "core"])
    assert frames(output.parts[1]) == CRASH and "in 1 file." in output.parts[1]
