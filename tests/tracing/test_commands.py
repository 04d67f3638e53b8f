"""`jitlamp trace`, on whole traces and on broken ones."""
import json
import random
import re
import shutil

import pytest

from support import JITLAMP, run
from tracing.drive import (FORMS, HERE, HOST, check, compile_to, counts, events, lines, printed,
                           record, trace)

HOSTILE = 'a"b\\c\x1b[2J\n%n%s\u00e9\udcff'
SHOWN = 'a"b\\c\\x1b[2J\\x0a%n%s\u00e9\\xff'


@pytest.fixture(scope="module")
def threads(tmp_path_factory):
    path = tmp_path_factory.mktemp("threads") / "t"
    record(path, HOST, "threads", 500, HOSTILE)
    return path


@pytest.mark.parametrize("command", ["", "list", "record", "print", "export", "check"])
def test_each_has_help_with_an_example(command):
    assert "Example:" in trace(*command.split(), "--help")
    assert "jitlamp trace" in trace(*command.split(), status=2)


def test_list_reads_a_stripped_program(tmp_path):
    run("strip", shutil.copy(HOST, tmp_path))
    listed = trace("list", tmp_path / HOST.name, "-e", "*{group=deep}")
    assert re.fullmatch(r"site +kind +level +groups +source +format\n"
                        r"host:inner  span  2 +deep +\S+host.c:\d+  %s\n", listed)
    assert 'near names: "host:inner"' in trace("list", HOST, "-e", "host:iner", status=1)
    assert "no sites" in trace("list", "/bin/sh", status=1)
    assert "ELF" in trace("list", __file__, status=2)


def test_threads_are_merged_in_time_and_spans_have_their_durations(threads):
    found = events(threads)
    assert len(found) == 3 * 5 * 500 and len({event["thread"] for event in found}) == 3
    assert [event["time"] for event in found] == sorted(event["time"] for event in found)
    stacks = {}
    for event in found:
        stack = stacks.setdefault(event["thread"], [])
        if event["type"] == "exit":
            entry = stack.pop()
            assert (entry["site"], entry["time"]) == (event["site"],
                                                      event["time"] - event["duration"])
        assert event["depth"] == len(stack)
        if event["type"] == "entry":
            stack.append(event)


def test_filters(threads):
    found = events(threads)
    thread, start, end = found[0]["thread"], found[100]["time"], found[900]["time"]
    assert events(threads, "-t", thread, "-e", "*{level2}", "-e", "*:tick", "--since", start / 1e9,
                  "--until", end / 1e9) == [
        event for event in found if event["thread"] == thread and event["site"] != "host:outer"
        and start <= event["time"] <= end]
    assert lines(threads, "--flat") == [line.lstrip() for line in lines(threads)]
    assert 'near names: "host:tick"' in trace("print", threads, "-e", "tick", status=2)


def test_the_summary_adds_up(threads, tmp_path):
    exits = [event for event in events(threads) if event["type"] == "exit"]
    times = {name: [event["duration"] for event in exits if event["site"] == name]
             for name in ("host:outer", "host:inner")}
    outer, inner, tick = events(threads, "--summary")
    assert (outer["count"], outer["total"], outer["longest"], outer["self"]) == (
        1500, sum(times["host:outer"]), max(times["host:outer"]), outer["total"] - inner["total"])
    assert (inner["self"], tick["count"]) == (sum(times["host:inner"]), 1500)
    assert re.search(r"1500 .*s  host:outer", printed(threads, "--summary")[0])
    record(tmp_path / "t", HOST, "recurse", 9)
    row, = events(tmp_path / "t", "--summary")
    assert row["total"] == row["longest"] == row["self"]


def test_chrome_export_has_each_span_once(threads, tmp_path):
    trace("export", threads, "-o", tmp_path / "j")
    exported = json.loads((tmp_path / "j").read_text())["traceEvents"]
    assert json.loads(trace("export", threads))["traceEvents"] == exported
    assert [each["args"]["name"] for each in exported if each["ph"] == "M"] == ['work"er'] * 3
    assert [(each["name"], each["tid"], round(each["ts"] * 1000), round(each["dur"] * 1000))
            for each in exported if each["ph"] == "X"] == [
        (each["site"], each["thread"], each["time"] - each["duration"], each["duration"])
        for each in events(threads) if each["type"] == "exit"]
    assert {each["args"]["message"] for each in exported if each["name"] == "host:inner"} == {SHOWN}
    assert "the trace itself" in trace("export", threads, "-o", threads, status=2)


def test_babeltrace_reads_the_ctf_export(threads, tmp_path):
    trace("export", threads, "--format", "ctf", "-o", tmp_path / "ctf")
    output = run("babeltrace2", "--clock-cycles", tmp_path / "ctf")
    suffixes = {"entry": "_entry", "exit": "_exit", "event": ""}
    assert [(int(time), site, int(thread)) for time, site, thread in re.findall(
        r"(?m)^\[(\d+)\] \S+ (\S+): \{ pid = \d+, tid = (\d+)", output)] == [
        (each["time"], each["site"] + suffixes[each["type"]], each["thread"])
        for each in events(threads)]
    assert output.count('{ message = "499", arg0 = 499 }') == 6


def test_ctfs_fields_agree_with_the_message(tmp_path):
    (tmp_path / "a.c").write_text("""#include <jitlamp/trace.h>
        int main(void) {
            jitlamp_trace_start_from_env();
            JITLAMP_EVENT(vm, narrow, "%u %hhd %ld", -1, 200, -1L);
        }""")
    compile_to(tmp_path / "a", "gcc", tmp_path / "a.c")
    record(tmp_path / "t", tmp_path / "a")
    trace("export", tmp_path / "t", "--ctf", "-o", tmp_path / "ctf")
    assert '"4294967295 -56 -1", arg0 = 4294967295, arg1 = -56, arg2 = -1 }' in run(
        "babeltrace2", tmp_path / "ctf")


def test_a_stored_trace_of_version_1_opens_whole(tmp_path):
    assert lines(HERE / "version-1.trace") == FORMS
    assert check(HERE / "version-1.trace") == {"events": len(FORMS)}
    trace("export", HERE / "version-1.trace", "--ctf", "-o", tmp_path)
    assert ('arg0 = -1, arg1 = 4000000000, arg2 = -5, arg3 = 171, arg4 = 122, arg5 = 1.5, '
            'arg6 = 0.25, arg7 = 0x10') in run("babeltrace2", tmp_path)


def test_the_programs_text_stays_text(threads):
    assert lines(threads, "-e", "host:inner")[0] == f"  > host:inner {SHOWN}"


def test_record_passes_on_the_status_and_says_why_a_trace_is_empty(tmp_path):
    path = tmp_path / "t"
    assert record(path, "sh", "-c", "exit 7", status=7) == ""
    assert "jitlamp_trace_start_from_env" in record(path, "true", status=2)
    assert "cannot run" in record(path, tmp_path / "absent", status=127)
    assert 'near names: "host"' in record(path, HOST, "ticks", options=["-e", "hots"], status=2)
    assert "column 6" in record(path, "touch", tmp_path / "ran", options=["-e", "host:"], status=2)
    path.write_text("words")
    assert "not a trace" in record(path, "touch", tmp_path / "ran", status=2)
    assert path.read_text() == "words" and not (tmp_path / "ran").exists()


@pytest.fixture(scope="module")
def ticks(tmp_path_factory):
    """A file block, a catalog block, and then 336 events of 24 bytes in each block."""
    path = tmp_path_factory.mktemp("ticks") / "t"
    record(path, HOST, "ticks", 2000, options=["--stream"])
    return path.read_bytes(), lines(path)


def offset_of(tick):
    return (2 + tick // 336) * 8192 + 128 + tick % 336 * 24


@pytest.mark.parametrize("size", [8, 127, 128, 8192, 8192 + 200, offset_of(0) - 1, offset_of(1),
                                  offset_of(336) - 128, offset_of(700) + 23, offset_of(2000) - 1])
def test_a_cut_file_prints_every_whole_event_and_says_so(ticks, tmp_path, size):
    data, whole = ticks
    (tmp_path / "t").write_bytes(data[:size])
    assert lines(tmp_path / "t") == [line for tick, line in enumerate(whole)
                                     if offset_of(tick) + 24 <= size]
    assert "cut short" in printed(tmp_path / "t")[1] and check(tmp_path / "t", status=1)["damaged"]


@pytest.mark.parametrize("seed", range(20))
def test_damage_costs_only_the_events_that_it_touches(ticks, tmp_path, seed):
    data, whole = ticks
    chance, broken = random.Random(seed), bytearray(data)
    hurt = chance.sample(range(2000), 5)
    for tick in hurt:
        broken[offset_of(tick) + chance.randrange(24)] ^= 1 << chance.randrange(8)
    (tmp_path / "t").write_bytes(broken)
    assert lines(tmp_path / "t") == [line for tick, line in enumerate(whole) if tick not in hurt]
    assert "are damaged" in trace("check", tmp_path / "t", status=1)


@pytest.mark.parametrize("byte", [*range(0, 112, 4), "page"])
def test_damage_to_a_header_is_never_misread(ticks, tmp_path, byte):
    data, whole = ticks
    broken = bytearray(data)
    if byte == "page":
        broken[3 * 8192:3 * 8192 + 4096] = bytes(4096)
    else:
        broken[3 * 8192 + byte] ^= 4
    (tmp_path / "t").write_bytes(broken)
    if byte == "page" or byte < 96:
        assert lines(tmp_path / "t") == whole[:336] + whole[672:]
        assert check(tmp_path / "t", status=1)["missing"] == 336
    else:
        assert lines(tmp_path / "t") == whole


def test_events_outlive_their_catalog(ticks, tmp_path):
    (tmp_path / "t").write_bytes(ticks[0][:8192] + bytes(8192) + ticks[0][16384:])
    (site, count), = counts(tmp_path / "t").items()
    assert site.startswith("?:site") and count == 2000
    assert "description of site" in trace("check", tmp_path / "t", status=1)


def sealed(head, words, salt):
    for word in (*words, head):
        salt = (salt ^ word) * 0x9e3779b97f4a7c15 % 2 ** 64
    return b"".join(word.to_bytes(8, "little") for word in (head | salt >> 36 << 36, *words))


def test_check_finds_an_exit_whose_entry_never_was(tmp_path):
    record(tmp_path / "t", HOST, "spans", 2, options=["--stream", "-e", "host:outer"])
    data, start = bytearray((tmp_path / "t").read_bytes()), 2 * 8192 + 128
    head, *words = (int.from_bytes(data[at:at + 8], "little") for at in range(start, start + 24, 8))
    salt = int.from_bytes(data[start - 116:start - 112], "little")
    data[start:start + 24] = sealed(head % 2 ** 36 & ~(7 << 24), words, salt)  # now a plain event
    (tmp_path / "t").write_bytes(data)
    assert check(tmp_path / "t", status=1) == {"events": 4, "unbalanced": 1}


@pytest.mark.parametrize("contents, message", [(b"", "empty"), (b"words" * 9000, "not a jitlamp")])
def test_other_files_are_refused(tmp_path, contents, message):
    (tmp_path / "t").write_bytes(contents)
    assert message in trace("print", tmp_path / "t", status=2)
    assert "not a regular file" in trace("check", tmp_path, status=2)


def test_printing_needs_far_less_memory_than_the_file(tmp_path):
    record(tmp_path / "t", HOST, "ticks", 5_000_000, options=["--stream"])
    output = run("sh", "-c", 'ulimit -d 40000; "$0" trace print "$1" | wc -l', JITLAMP,
                 tmp_path / "t")
    assert (tmp_path / "t").stat().st_size > 100e6 and output == "5000000\n"
