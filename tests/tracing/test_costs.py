"""What a site costs while it is off, in instructions; and what a traced thread does."""
import sys

import pytest

from support import BUILD, ROOT

sys.path.insert(0, str(ROOT / "bench"))
from trace_costs import COMPILERS, extra, start_up  # noqa: E402
from trace_threads import crowd_program, kilobytes_a_thread  # noqa: E402

each_compiler = pytest.mark.parametrize("compiler", COMPILERS)


@each_compiler
@pytest.mark.parametrize("design, shape, cost", [
    ("LATCHED", "event", 1), ("LATCHED", "leaf", 1), ("CLONED", "leaf", 1),
    ("WRAPPED", "tail", 2), ("WRAPPED", "early", 2), ("WRAPPED", "interpret", 2)])
def test_a_disabled_site(compiler, design, shape, cost):
    assert extra(BUILD, compiler, design, shape) == cost


@each_compiler
def test_a_span_and_an_event_together(compiler):
    assert 2 <= extra(BUILD, compiler, "LATCHED", "both") <= 3


def test_start_up_does_no_work_for_each_site():
    assert start_up(BUILD, "gcc", 1000) <= start_up(BUILD, "gcc", 1) + 200


def test_a_thread_with_two_spans_takes_little_address_space():
    assert 16 < kilobytes_a_thread(crowd_program(BUILD), 300) <= 128
