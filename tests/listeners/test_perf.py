"""Real perf, on the perf map and the jitdump."""
import os
import re
import struct
from collections import Counter
from pathlib import Path

import pytest

from listeners.profiles import inject, is_generated, perf, reaches_main, record, stacks
from support import BUILD, run

HOST = BUILD / "tests/listeners/perf_host"
MAP, DUMP = 4, 8


def busy_stacks(directory):
    """The runs of generated frames that were sampled more than in passing. All must reach main."""
    sampled = [stack for stack in stacks(directory) if is_generated(stack[0])]
    assert all(map(reaches_main, sampled)), sampled
    counts = Counter(" ".join(frame.symbol for frame in filter(is_generated, stack))
                     for stack in sampled)
    return {names for names, count in counts.items() if count > 3}


def profile(directory, *steps, check=True):
    output = record(directory, [HOST, DUMP, *steps], check=check)
    inject(directory)
    return output


@pytest.fixture
def take_map():
    def take(process):
        paths.append(Path(f"/tmp/perf-{process}.map"))
        return paths[-1].read_text()
    paths = []
    yield take
    for path in paths:
        path.unlink()


@pytest.fixture(scope="module")
def profiled(tmp_path_factory):
    directory = tmp_path_factory.mktemp("perf")
    profile(directory, "packed", "move", "late", "child", "names", "unreadable")
    return directory


def test_stacks_pass_through_packed_split_moved_earlier_and_inherited_code(profiled):
    assert busy_stacks(profiled) == {
        "in_two_ranges middle outermost", "moved", "before_the_option",
        "in_child inherited", "f"}


def test_report_and_annotate_give_lines(profiled):
    report = perf(profiled, "report", "--stdio", "--no-children", "--no-inline", "-g", "none",
                  "--sort", "sym,srcline", "-w", "9,40,40")
    for name in ("in_two_ranges", "moved", "before_the_option", "in_child"):
        assert re.search(rf"\[\.\] {name} +(\S+)", report)[1] == f"{name}.src:2", report
    annotated = perf(profiled, "annotate", "--stdio", "-l", "-s", "moved")
    assert re.search(r"(dec +%ecx|jne .*) // moved.src:2", annotated), annotated


def test_no_dump_has_a_record_for_a_move(profiled):
    """`perf inject` crashes on one from version 7.2 on."""
    load, lines, frames = 0, 2, 4
    kinds = set()
    for dump in profiled.glob("jit-*.dump"):
        data, at = dump.read_bytes(), 40
        while at < len(data):
            kind, size = struct.unpack_from("2I", data, at)
            kinds.add(kind)
            at += size
    assert kinds == {load, lines, frames}


def test_a_reused_address_has_each_name_in_its_time(tmp_path):
    profile(tmp_path, "reuse")
    names = [stack[0].symbol for stack in stacks(tmp_path) if is_generated(stack[0])]
    assert set(names) == {"first", "second"} and names == sorted(names)


@pytest.mark.parametrize("cut", [0, 1, 100])
def test_the_dump_of_a_killed_host_is_read(tmp_path, cut):
    process = record(tmp_path, [HOST, DUMP, "packed", "unreadable", "killed"], check=False).strip()
    dump = tmp_path / f"jit-{process}.dump"
    os.truncate(dump, dump.stat().st_size - cut)
    inject(tmp_path)
    assert busy_stacks(tmp_path) == {"in_two_ranges middle outermost"}


def test_a_full_disk_is_reported_once_and_leaves_whole_records(tmp_path):
    process, message, then = profile(tmp_path, "full-disk", "packed").splitlines()
    assert message == f'cannot write jit-{process}.dump in "{tmp_path}": File too large'
    assert then == "flushed"
    assert busy_stacks(tmp_path) == {"in_two_ranges middle outermost"}


def test_a_host_that_closes_every_descriptor_keeps_its_files_and_its_profile(tmp_path):
    profile(tmp_path, "close-all", "packed")
    assert busy_stacks(tmp_path) == {"in_two_ranges middle outermost"}
    assert (tmp_path / "hosts-own").read_bytes() == b""


def test_the_map_names_code_with_no_further_step_and_a_name_forges_no_line(tmp_path, take_map):
    text = take_map(record(tmp_path, [HOST, MAP, "packed", "names"]).strip())
    assert sorted(line.split(" ", 1)[1] for line in text.splitlines()) == [
        "21 in_two_ranges", r"30 a\x0a0 ffffffffffff forged", "30 f  ", "30 middle", "30 outermost",
        "f in_two_ranges"]
    sampled = Counter(stack[0].symbol for stack in stacks(tmp_path) if is_generated(stack[0]))
    assert {name for name, _ in sampled.most_common(2)} == {"in_two_ranges", "f"}


def test_a_child_has_a_map_of_its_own(take_map):
    parent, child = (re.findall(r"(?m) (\w+)$", take_map(process))
                     for process in run(HOST, MAP, "child").split())
    assert (parent, child) == (["inherited"], ["inherited", "in_child"])


@pytest.mark.parametrize("age, kept", [("1 hour ago", ""), ("now", "1 2 another JIT's\n")])
def test_an_earlier_process_loses_its_map_and_this_one_does_not(take_map, age, kept):
    script = """echo "1 2 another JIT's" >/tmp/perf-$$.map; touch -d "$1" /tmp/perf-$$.map
                exec "$0" 4 unreadable"""
    assert take_map(run("sh", "-c", script, HOST, age).strip()) == kept + "2000 40 unreadable\n"


@pytest.mark.parametrize("make", ["ln -s precious", "ln precious", "mkfifo"])
def test_what_is_not_a_plain_file_is_refused_and_left_alone(tmp_path, make):
    (tmp_path / "precious").write_text("kept")
    output = run("sh", "-c", f'{make} jit-$$.dump; exec "$0" 8', HOST, cwd=tmp_path, status=2)
    assert "is not a plain file of this user's" in output
    assert (tmp_path / "precious").read_text() == "kept"


def test_stacks_pass_through_pcre2s_code(tmp_path):
    record(tmp_path, [BUILD / "tests/listeners/pcre2_host", 500])
    inject(tmp_path)
    assert busy_stacks(tmp_path) == {f"regex_{at}" for at in range(5)}
