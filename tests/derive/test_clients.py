"""PCRE2 and asmjit, unpatched: under the verifier, and in real debuggers."""
import json
import re

import pytest

from support import BUILD, JITLAMP, run

HERE, EXAMPLES = BUILD / "tests/derive", BUILD / "examples"
PROGRAMS = 400


def test_ten_million_rules_and_locations_in_random_programs_are_true():
    totals = json.loads(run(HERE / "verify_asmjit", 1, PROGRAMS))
    assert totals["frame_checks"] + totals["value_checks"] > 10_000_000
    assert (totals["wrong_frames"], totals["wrong_values"], totals["unplayed"]) == (0, 0, 0)
    assert totals["identical"] == totals["right_results"] == PROGRAMS
    assert totals["whole_frames"] == totals["steps"]
    assert totals["located_uses"] >= 0.99 * totals["uses"]


@pytest.mark.parametrize("planted, caught", [
    ("frame", "wrong_frames"), ("value", "wrong_values"), ("binding", "wrong_values")])
def test_the_verifier_catches_a_planted_fault(planted, caught):
    totals = json.loads(run(HERE / "verify_asmjit", 1, 10, planted))
    assert totals[caught] > 0


def test_every_step_of_pcre2_has_its_whole_frame():
    totals = json.loads(run(HERE / "verify_pcre2"))
    assert totals["whole_frames"] == totals["steps"] > 20_000 and totals["wrong_frames"] == 0
    assert totals["identical"] == totals["patterns"]


def gdb(start, *commands, program):
    return run(*start, "-nx", "-batch", "-ex", "set breakpoint pending on",
               *(word for each in commands for word in ("-ex", each)), "--args", *program)


@pytest.mark.parametrize("start", [["gdb"], [JITLAMP, "gdb"]], ids=["stock", "jitlamp"])
def test_gdb_reaches_main_from_each_step_of_a_pattern(start):
    steps = [command for _ in range(150) for command in ("stepi", "bt")]
    output = gdb(start, "break on_callout", "run", "delete", "finish", *steps,
                 program=[EXAMPLES / "pcre2-match", "((?:a|b)+(?C))(?1)c", "ababababc"])
    stacks = [each for each in output.split("#0 ") if re.match(r".* in regex /\(\(\?:a", each)]
    assert len(stacks) > 50 and all(re.search(r"#\d+ .*main \(", each) for each in stacks)


@pytest.mark.parametrize("start", [["gdb"], [JITLAMP, "gdb"]], ids=["stock", "jitlamp"])
def test_gdb_shows_asmjits_variables(start):
    output = gdb(start, "break energy.src:3", "run", "continue", "bt", "info locals", "up",
                 "info locals", program=[EXAMPLES / "asmjit-energy"])
    for part in ("identical", "square (side=12)", "energy (count=3, mass=2)", "in main ()",
                 "area = 144", "total = 244", "step = 2"):
        assert part in output


def test_lldb_shows_asmjits_variables():
    output = run(JITLAMP, "lldb", "-x", "-b", "-o", "b energy.src:3", "-o", "run", "-o", "bt",
                 "-o", "frame variable", EXAMPLES / "asmjit-energy")
    for part in ("square(side=11)", "energy(count=3, mass=2)", "`main", "area = 121"):
        assert part in output


def test_ten_times_the_code_costs_about_ten_times_the_instructions(tmp_path):
    def cost(statements):
        run("valgrind", "--tool=callgrind", "--toggle-collect=jitlamp_derive",
            f"--callgrind-out-file={tmp_path}/profile", HERE / "derive_workload", statements, 1)
        return int(re.search(r"(?m)^totals: (\d+)", (tmp_path / "profile").read_text())[1])
    few, many = cost(1000), cost(10_000)
    assert 5 * few < many < 12 * few
