"""A breakpoint finds a function under each name that gdb itself would take for it."""
import pytest

from debugger.drive import MARK, OUR_GDB

CASES = [
    ("_ZN2vm4Task3runEi", "run"),
    ("_ZN2vm4Task3runEi", "vm::Task::run(int)"),
    ("_ZN2vm3BoxIiE3getEv", "vm::Box<int>::get"),
    ("_ZN2vmplENS_1VES0_", "vm::operator+"),
    ("Task::run", "Task::run"),
    ("module.function", "module.function"),
    ("push!", "'push!'"),
    ("two words", "'two words'"),
    ("größe", "größe"),
    ("x" * 100, "x" * 100),
    ("plain", "gen.src:plain"),
    ("plain", "-qualified plain"),
]


@pytest.mark.parametrize("host", ["host", "host_plain"])
@pytest.mark.parametrize("name, location", CASES, ids=lambda text: text[:20])
def test_a_pending_breakpoint(host, name, location):
    output = OUR_GDB.run(f"break {location}", "run", MARK, "bt 1", host=host,
                         does=f"add:0:300 name:300:{name.encode().hex()} call:1,300,end")
    assert "gen.src:3002" in output.parts[1], output
