"""Stacks reach main from stops in functions with inline jump tables, and in PCRE2's code."""
import pytest

from derive import stops, switches
from derive.engine import GUESS_JUMPS
from support import BUILD

PCRE2 = [str(BUILD / "tests/derive/verify_pcre2")]


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    return list(stops.switch_programs(BUILD, tmp_path_factory.mktemp("switches"), 4))


@pytest.mark.parametrize("flags", [0, GUESS_JUMPS])
def test_steps_through_jump_tables_have_their_frames(programs, flags):
    for label, program in zip([*switches.COMPILERS, "written"], programs):
        count = stops.count_steps([program, str(flags)])
        assert count.wrong == 0 and count.whole >= 0.99 * count.stops > 4000, label


def test_tables_that_are_not_recognised_give_no_wrong_frame(tmp_path):
    hide = "lea rcx, [rip+TABLE]; not rcx; not rcx; "
    hidden = [switches.Form(hide + switches.RELATIVE, ".long CASE-TABLE"),
              switches.Form(hide + "jmp [rcx+rdi*8]", ".quad CASE")]
    program = switches.link(BUILD, switches.written_assembly(
        100, [*hidden * 4, *switches.FORMS.values()]), tmp_path / "hidden")
    for flags in 0, GUESS_JUMPS:
        count = stops.count_steps([program, str(flags)])
        assert count.wrong == 0 and count.stops / 2 < count.whole < count.stops


def test_cores_from_jump_tables_reach_main(programs):
    count = stops.total([stops.count_cores(BUILD, [program, "0"], 3000) for program in programs])
    assert count.wrong == 0 and count.whole >= 0.99 * count.stops > 25


def test_cores_from_pcre2_reach_main():
    count = stops.count_cores(BUILD, PCRE2, 6000)
    assert count.wrong == 0 and count.whole >= 0.99 * count.stops > 25
