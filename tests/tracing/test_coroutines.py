"""Spans that stay open while their thread runs something else."""
import json
import re
from collections import defaultdict

import pytest

from support import BUILD, run
from tracing.drive import bare, check, compile_to, events, lines, record, trace

HOST = BUILD / "tests/tracing/trace_coroutines"
SPANS = 2000
OWN_STACKS = [["apart"], ["apart", 16384], ["moving"], ["generated"]]
SHARED_STACKS = [["sharing"], ["generated_sharing"], ["sharing_own"], ["within_own"]]


def each_scene(scenes):
    return pytest.mark.parametrize("scene", scenes, ids=lambda scene: "-".join(map(str, scene)))


def of_tasks(path):
    return events(path, "-e", "!web:schedule")


def assert_paired(found):
    """An exit's result names its task, and so the entry that it must be timed from."""
    entered = {}
    for event in found:
        key = event["site"], event["text"]
        if event["type"] == "entry":
            assert entered.setdefault(key, event) is event
        elif event["type"] == "exit":
            entry = entered.pop(key)
            assert event["time"] - event["duration"] == entry["time"]
            assert (event.get("coroutine"), event["depth"]) == (
                entry.get("coroutine"), entry["depth"])
    assert not entered and sum(event["type"] == "exit" for event in found) == SPANS


@each_scene(OWN_STACKS + SHARED_STACKS)
def test_every_duration_is_right(tmp_path, scene):
    record(tmp_path / "t", HOST, *scene)
    assert_paired(of_tasks(tmp_path / "t"))
    assert set(check(tmp_path / "t")) == {"events"}


@each_scene(OWN_STACKS)
def test_each_coroutine_has_its_own_nesting(tmp_path, scene):
    record(tmp_path / "t", HOST, *scene)
    found = of_tasks(tmp_path / "t")
    assert {(event["site"], event["depth"]) for event in found} == {
        ("web:request", 0), ("web:query", 1), ("web:row", 2)}
    pairs = {(event["coroutine"], event["text"]) for event in found}
    assert len(pairs) == len(dict(pairs)) == 50
    if scene in (["moving"], ["generated"]):
        assert len({event["thread"] for event in found if event["text"] == "0"}) > 5


@each_scene(SHARED_STACKS)
def test_on_a_shared_stack_no_span_is_shown_inside_another_coroutines(tmp_path, scene):
    record(tmp_path / "t", HOST, *scene)
    assert {event["depth"] for event in of_tasks(tmp_path / "t") if event["type"] != "event"} == {0}


@each_scene([["apart"], ["moving"], ["generated"]])
def test_live_printing_nests_as_the_recording_does(tmp_path, scene):
    def by_task(text):
        tasks = defaultdict(list)
        for line in bare(text):
            if "web:schedule" not in line:
                tasks[line.split()[-1]].append(re.sub(r"^\[\d+\]", "", line))
        return tasks

    live = by_task(record(tmp_path / "t", HOST, *scene, options=["--print", "*", "-e", "*"]))
    assert live == by_task(trace("print", tmp_path / "t")) and len(live) == 50


@each_scene([["moving"], ["sharing_own"]])
def test_spans_in_one_row_of_an_export_never_overlap(tmp_path, scene):
    record(tmp_path / "t", HOST, *scene)
    trace("export", tmp_path / "t", "-o", tmp_path / "t.json")
    exported = json.loads((tmp_path / "t.json").read_text())["traceEvents"]
    names = {each["tid"]: each["args"]["name"] for each in exported if each["ph"] == "M"}
    spans = [each for each in exported if each["ph"] == "X" and each["name"] != "web:schedule"]
    assert len(spans) == SPANS
    ends = defaultdict(list)
    for span in sorted(spans, key=lambda span: span["ts"]):
        assert span["args"]["message"] == span["args"]["result"]
        assert names[span["tid"]].startswith("coroutine ")
        around = ends[span["tid"]] = [end for end in ends[span["tid"]] if end > span["ts"] + 1e-4]
        assert all(span["ts"] + span["dur"] <= end + 1e-4 for end in around)
        around.append(span["ts"] + span["dur"])


def test_babeltrace_sees_the_coroutines(tmp_path):
    record(tmp_path / "t", HOST, "apart")
    trace("export", "--ctf", tmp_path / "t", "-o", tmp_path / "ctf")
    assert len(set(re.findall(r"coroutine = (\d+)", run("babeltrace2", tmp_path / "ctf")))) == 51


def test_the_summary_counts_a_spans_own_time_within_its_coroutine(tmp_path):
    record(tmp_path / "t", HOST, "apart")
    rows = {row["site"]: row for row in events("--summary", tmp_path / "t")}
    request, query = rows["web:request"], rows["web:query"]
    assert request["self"] == request["total"] - query["total"] > 0


@each_scene([["apart"], ["moving"], ["sharing_own"]])
def test_a_ring_that_has_gone_round_still_has_right_durations(tmp_path, scene):
    record(tmp_path / "t", HOST, *scene, options=["--ring", "16K"])
    assert set(check(tmp_path / "t")) == {"events", "overwritten"}
    assert not [event for event in of_tasks(tmp_path / "t") if event["text"] == "unwound"]


@pytest.mark.parametrize("scene, prefix", [("jumps", "[1] "), ("jumps_in_thread", "")])
def test_spans_that_longjmp_skips_end_on_any_stack(tmp_path, scene, prefix):
    expected = [prefix + line for line in [
        "> web:catcher", "  > web:thrower 1", "  < web:thrower unwound", "  - web:landed",
        "  > web:far", "    > web:thrower 2", "    < web:thrower unwound", "  < web:far unwound",
        "  > web:thrower 3", "  < web:thrower unwound", "< web:catcher"]]
    live = record(tmp_path / "t", HOST, scene, options=["--print", "*", "-e", "*"])
    assert bare(live) == expected == lines(tmp_path / "t")
    record(tmp_path / "t", HOST, scene)  # the fast path
    assert lines(tmp_path / "t") == expected
    *_, far_exit, next_entry, _, _ = events(tmp_path / "t")
    assert next_entry["time"] - far_exit["time"] >= 99_000_000  # it ended before the sleep
    assert [(event["site"], event.get("untimed")) for event in events(tmp_path / "t")
            if event["text"] == "unwound"] == [
        ("web:thrower", True), ("web:thrower", None), ("web:far", None), ("web:thrower", True)]
    assert trace("print", tmp_path / "t").count("unwound (noticed after ") == 2
    rows = {row["site"]: row for row in events("--summary", tmp_path / "t")}
    assert (rows["web:thrower"]["count"], rows["web:thrower"]["untimed"]) == (3, 2)
    assert rows["web:thrower"]["total"] == rows["web:thrower"]["mean"] < far_exit["duration"]
    assert rows["web:catcher"]["self"] == rows["web:catcher"]["total"] - far_exit["duration"]


@pytest.mark.parametrize("compiler", ["g++ -O0", "g++ -O2", "clang++-19 -O2"])
def test_cxx_coroutines_that_move_between_threads(tmp_path, compiler):
    (tmp_path / "c.cpp").write_text("""#include <algorithm>
        #include <coroutine>
        #include <random>
        #include <thread>
        #include <vector>
        #include <jitlamp/trace.h>
        static std::vector<std::coroutine_handle<>> waiting;
        struct task { struct promise_type {
            task get_return_object() { return {}; }
            std::suspend_never initial_suspend() { return {}; }
            std::suspend_never final_suspend() noexcept { return {}; }
            void return_void() {}
            void unhandled_exception() {} }; };
        struct turn : std::suspend_always {
            void await_suspend(std::coroutine_handle<> handle) { waiting.push_back(handle); } };
        task serve(int id) {
            for (int count = 0; count < 20; count++) {
                JITLAMP_SPAN(web, request, "%d", id);
                co_await turn{};
                JITLAMP_SPAN(web, query, "%d", id);
                co_await turn{};
                (void)JITLAMP_RESULT(query, id);
                (void)JITLAMP_RESULT(request, id);
            }
        }
        int main() {
            jitlamp_trace_start_from_env();
            JITLAMP_SPAN(web, schedule, "");
            for (int id = 0; id < 50; id++) serve(id);
            for (std::mt19937 chance; !waiting.empty();) {
                auto ready = std::move(waiting);
                std::shuffle(ready.begin(), ready.end(), chance);
                auto run = [&] { for (auto each : ready) each.resume(); };
                if (chance() % 2) run(); else std::thread(run).join();
            }
        }""")
    compile_to(tmp_path / "c", compiler, "-std=c++20", tmp_path / "c.cpp")
    record(tmp_path / "t", tmp_path / "c")
    assert_paired(of_tasks(tmp_path / "t"))
    assert set(check(tmp_path / "t")) == {"events"}
