"""Ten times the input costs about ten times the instructions, whatever its shape."""
import re

import pytest

from support import JITLAMP, run
from tools import handmade
from tools.answers import lines_of
from tools.handmade import BASE, abstract, call, function, unit
from tools.large import Server
from tools.stack.looks import status_of


def units(count):
    return "".join(unit(at, 1, function(f"f{at}", at, 1)) for at in range(count))


def functions(count):
    return unit(0, count, "".join(function(f"f{at}", at, 1) for at in range(count)),
                "".join(handmade.row(BASE + at) for at in range(count)))


def one_name(count):
    return "".join(unit(at, 1, function("f", at, 1), file=f"/{at}.c") for at in range(count))


def folded(count):
    return "".join(unit(0, count, function(f"f{at}", 0, count)) for at in range(count))


def calls(count):
    return unit(0, count, abstract("leaf", "f") + function(
        "caller", 0, count, "".join(call("leaf", at, 1, at) for at in range(count))))


def calls_across_units(count):
    return unit(0, 0, "".join(abstract(f"leaf{at}", f"f{at}") for at in range(count))) + "".join(
        unit(at, 1, function("caller", at, 1, call(f"leaf{at}", at, 1, 1))) for at in range(count))


COMMANDS = {
    "lookup": lambda path: ["lookup", "--threads=1", path, "f*"],
    "symbolize": lambda path: ["symbolize", "-fie", path],
    "export": lambda path: ["index", "--threads=1", "--gdb-index", "--debug-names", path, "-o",
                            f"{path}.out"],
}


@pytest.mark.parametrize("shape", [units, functions, one_name, folded, calls, calls_across_units])
def test_instructions(shape, tmp_path):
    costs = {name: [] for name in COMMANDS}
    for count in (1000, 10_000):
        path = handmade.assemble(tmp_path / f"made{count}", count, shape(count))
        for name, arguments in COMMANDS.items():
            output = run("valgrind", "--tool=cachegrind", "--cache-sim=no",
                         f"--cachegrind-out-file={tmp_path}/profile", JITLAMP, *arguments(path),
                         input=lines_of(range(BASE, BASE + count)))
            assert name == "export" or len(re.findall(r"\bf\d*\s", output)) >= count
            profile = (tmp_path / "profile").read_text()
            costs[name].append(int(re.search(r"(?m)^summary: (\d+)", profile)[1]))
    for name, (few, many) in costs.items():
        assert 2 * few < many < 13 * few, name


def test_a_small_batch_lets_go_of_the_units_that_it_has_walked(tmp_path):
    """Each unit has 1 MiB of entries, so keeping them would take 64 MiB."""
    ranges = ".section .debug_ranges\n.quad 0, 1, 0, 0\n"
    path = handmade.assemble(tmp_path / "made", 64, ranges + "".join(
        unit(at, 1, ".byte 4\n.fill 1 << 20, 1, 'x'\n.byte 0\n" + handmade.scattered(0))
        for at in range(64)))
    with Server(JITLAMP, "symbolize", "-fe", path) as server:
        answers = server.ask(lines_of(range(BASE, BASE + 64)).strip(), 128)
        assert answers == "scattered\n/made.c:2\n" * 64
        assert int(status_of(server.pid)["VmHWM"].split()[0]) < 32 << 10
