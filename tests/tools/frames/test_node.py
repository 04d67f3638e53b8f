"""The installed node. tests/current/test_node_frames.py has the oldest and the newest."""
import re
import struct

import pytest

from support import JITLAMP, run
from tools.crash.cores import GDB
from tools.frames.judge import frames_in, merged
from tools.frames.node import (ADDON, PROGRAMS, WAITING, NodeChecks, crashed_thread, look_at,
                               own_frames, own_functions, place_of, waiting_thread)
from tools.stack.looks import Target, functions_of, look, wait_until


@pytest.fixture
def node():
    return "node"


class TestInstalled(NodeChecks):
    pass


def test_a_line_between_two_records_is_approximate(node):
    def find():
        frame = look(target.pid, status=None)["threads"][0]["frames"][0]
        return frame["function"] == "spin" and frame["generated"] and frame

    with Target(node, WAITING, "spin") as target:
        frame = wait_until(find, "the loop")
    assert (frame["file"], frame["line"]) == place_of("count === 1e8") and frame["approximate"]


def test_a_profile_keeps_apart_scripts_that_take_each_others_places(node, tmp_path):
    run(JITLAMP, "profile", "--rate", 499, "-o", tmp_path / "a.folded", "--", node, "--expose-gc",
        PROGRAMS / "replacing.js")
    stacks = [re.findall(r";(outer|inner)(\d+)", line)
              for line in (tmp_path / "a.folded").read_text().splitlines()]
    pairs = {tuple(stack) for stack in stacks if len(stack) > 1}
    assert len(pairs) > 3
    assert pairs == {(("outer", pair[0][1]), ("inner", pair[0][1])) for pair in pairs}


def test_a_deep_stack_is_whole(node):
    assert own_functions(look_at(node, "deep")) == ["wait", *["deep"] * 5001, "<anonymous>"]


@pytest.mark.parametrize("word", [0, 0x1001, 2**64 - 7])
def test_a_damaged_closure_costs_only_its_own_frame(node, word):
    with Target(node, WAITING, "callback", ADDON) as target:
        before = waiting_thread(target)
        caller, = (frame for frame in before["frames"] if frame["function"] == "calledBack")
        with open(f"/proc/{target.pid}/mem", "r+b", buffering=0) as memory:
            memory.seek(int(caller["stack_pointer"], 16) - 32)
            memory.write(struct.pack("Q", word))
        after = look(target.pid, status=1)["threads"][0]
    assert functions_of(after) == [None if function == "wait" else function
                                   for function in functions_of(before)]
    assert "JavaScript frames are missing" in after["stopped"]


def test_names_stay_text(node):
    with Target(node, WAITING, "names") as target:
        assert ("<anonymous>", r"\x1b[2J.js", 1) in frames_in(waiting_thread(target), "javascript")
        assert "\x1b" not in run("sh", "-c", f"{JITLAMP} stack {target.pid}; true")


def test_a_crash_in_an_addon_shows_the_line_that_called_it(node, tmp_path):
    thread = crashed_thread([node, WAITING, "crash", ADDON], tmp_path)
    assert ("native", "store") in merged(thread)
    assert own_frames(thread)[0] == ("crash", *place_of(".store("))
    crash, = (frame for frame in thread["frames"] if frame["function"] == "crash")
    assert WAITING.read_text().splitlines()[crash["line"] - 1][crash["column"] - 1:][:5] == "store"


def test_a_version_that_cannot_be_verified_gets_native_frames_and_the_reason(node):
    with Target(node, WAITING, "wait") as target:
        run(*GDB, "--readnever", "-p", target.pid, "-ex",
            "set {int} &_ZN2v88internal7Version6major_E = 99")
        report = look(target.pid, status=1)
    assert not frames_in(report["threads"][0], "javascript")
    message, = (message for message in report["missing"] if "JavaScript frames" in message)
    assert "V8 99." in message
