"""Ten times the functions cost about ten times as much, however their addresses fall."""
import json
import re

import pytest

from support import BUILD, run

WORKLOAD = BUILD / "tests/runtime/runtime_workload"
ADDING = ["rising", "falling", "random", "interleaved", "sparse", "scattered", "hot-cold"]
# A function is rewritten once for each eightfold growth up to 4,096, and again when scattered code
# is repacked. So the ratio is a little over 10; a quadratic cost would make it 100.
MOST = 16


def measure(pattern, count, company):
    figures = json.loads(run(WORKLOAD, pattern, count, company))
    assert figures["symbols"] == count * (2 if pattern == "hot-cold" else 1)
    return figures


def instructions(directory, *command):
    profile = directory / "profile"
    run("valgrind", "--tool=cachegrind", "--cache-sim=no",
        f"--cachegrind-out-file={profile}", *command)
    return int(re.search(r"(?m)^summary: (\d+)", profile.read_text())[1])


# Random code is first repacked at over a thousand functions, and both counts have to be past that.
@pytest.mark.parametrize(
    "pattern, count", [("rising", 1500), ("falling", 1500), ("churn", 1500), ("random", 4000)])
def test_instructions(pattern, count, tmp_path):
    few, many = (instructions(tmp_path, WORKLOAD, pattern, size, "none")
                 for size in (count, 10 * count))
    assert 9 * few < many < MOST * few


def test_instructions_when_nothing_may_be_merged():
    """The model of the debugger is itself quadratic, so only the library is counted."""
    def in_library(count):
        output = run("valgrind", "--tool=callgrind", "--toggle-collect=jitlamp_jit_add",
                     "--toggle-collect=__jit_debug_register_code", "--callgrind-out-file=/dev/null",
                     WORKLOAD, "rising", count, "lldb")
        return int(re.search(r"Collected : (\d+)", output)[1])

    assert in_library(2000) < 12 * in_library(200)


def test_an_emulator_with_no_debugger_merges_as_linux_does():
    emulated = json.loads(run("valgrind", "-q", "--tool=none", WORKLOAD, "rising", 2000, "none"))
    assert emulated == measure("rising", 2000, "none")


@pytest.mark.parametrize("shape, count, most", [("one", 5000, 11), ("many", 300, MOST)])
def test_instructions_with_scopes_and_deferred_work(shape, count, most, tmp_path):
    few, many = (instructions(tmp_path, BUILD / "tests/runtime/runtime_large", shape, size)
                 for size in (count, 10 * count))
    assert 9 * few < many < most * few


@pytest.mark.parametrize("pattern", ADDING + ["churn"])
def test_with_no_debugger(pattern):
    few, many = (measure(pattern, count, "none") for count in (10_000, 100_000))
    assert many["allocated"] < MOST * few["allocated"]
    assert many["held"] < 11 * few["held"]
    assert many["held"] < 350 * many["symbols"]
    assert many["objects"] < 64
    assert many["notifications"] == 0
    # No section may span a whole free page, and code out of order waits for a repack.
    most_sections = {"scattered": 100_000, "random": 25_000, "interleaved": 25_000,
                     "churn": 25_000, "sparse": 1024}
    assert many["sections"] <= most_sections.get(pattern, 100)


@pytest.mark.parametrize("pattern", ADDING)
def test_with_a_stock_debugger(pattern):
    few, many = (measure(pattern, count, "debugger") for count in (10_000, 100_000))
    assert many["allocated"] < MOST * few["allocated"]
    # gdb loads each function alone, and again in each merge. It is told when those objects go.
    assert many["loaded"] < 12 * few["loaded"]
    assert many["objects"] < 64
    assert 100_000 < many["notifications"] < 2.4 * 100_000


def test_a_reused_address_costs_a_stock_debugger_a_few_notifications():
    adding = measure("rising", 2000, "debugger")["notifications"]
    assert measure("churn", 2000, "debugger")["notifications"] < adding + 6 * 2000
