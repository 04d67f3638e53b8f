"""What hosts do to a tracer: threads, signals, forks, kills, full disks and libraries."""
import os
import random
import re
import resource
import signal
import struct
import subprocess
import sys
import time

import pytest

from support import BUILD, run
from tracing.drive import (HERE, HOST, MISHAPS, PLUGIN, bare, check, compile_to, counts, events,
                           lines, printed, record)

BLOCK_BYTES = 8192


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a trace, 100%p"


def ticks_in(*paths):
    return [int(line.split()[-1]) for line in lines(*paths, "-e", "host:tick")]


@pytest.mark.parametrize("seed", range(25))
def test_a_kill_loses_no_event_that_the_ring_has_room_for(tmp_path, seed):
    chance = random.Random(seed)
    blocks = chance.choice([2, 3, 16, 100])
    progress, path = tmp_path / "progress", tmp_path / "t"
    progress.write_bytes(bytes(4096))
    with subprocess.Popen([HOST, "for_ever", "0", progress], env={
            "JITLAMP_TRACE": "*", "JITLAMP_TRACE_FILE": path,
            "JITLAMP_TRACE_OPTIONS": f"ring={blocks * BLOCK_BYTES}"}) as host:
        while host.poll() is None and not all(struct.unpack("2q", progress.read_bytes()[:16])):
            pass
        time.sleep(chance.random() ** 4 / 20)
        host.kill()
    assert set(check(path)) <= {"events", "overwritten"}
    found = [tuple(map(int, line.split()[-2:])) for line in lines(path)]
    for thread, finished in enumerate(struct.unpack("2q", progress.read_bytes()[:16])):
        kept = [count for owner, count in found if owner == thread]
        assert kept == list(range(kept[0], kept[-1] + 1)) and kept[-1] in (finished - 1, finished)
        assert len(kept) >= min(finished, (blocks - 1) * ((BLOCK_BYTES - 128) // 32))


@pytest.mark.parametrize("stack", ["own", "alternate"])
@pytest.mark.parametrize("options", [["--ring", "1G"], ["--stream"]], ids=["rings", "stream"])
def test_handlers_that_interrupt_events_lose_nothing(path, stack, options):
    turns = int(record(path, HOST, "signals", 1000, stack, options=options))
    assert check(path) == {"events": 5 * turns + 2 * 1000}
    assert counts(path)["host:handler"] == 1000 and "unwound" not in printed(path)[0]


def test_handlers_that_jump_out_of_events_do_not_end_tracing(path):
    record(path, HOST, "signals", 1000, "jump", options=["--ring", "1G"])
    found = events(path, "-e", "host:handler")
    assert [event["text"] for event in found if event["type"] == "entry"] == list(
        map(str, range(1000)))
    assert set(check(path, status=None)) == {"events"}


@pytest.mark.parametrize("options", [["--ring", "16K"], ["--stream", "-e", "!host:background"]],
                         ids=["rings", "stream"])
def test_children_trace_into_the_same_file_beside_a_busy_thread(path, options):
    record(path, HOST, "forks", 40, options=options)
    assert set(check(path)) <= {"events", "overwritten"}
    found = events(path, "-e", "host:tick,host:fork")
    assert [(event["type"], event["depth"]) for event in found] == 40 * [
        ("entry", 0), ("event", 2), ("exit", 0)]
    assert len({event["process"] for event in found}) == 41


def test_children_get_files_of_their_own_if_the_path_says_so(tmp_path):
    run(HOST, "forks", 3, env={"JITLAMP_TRACE": "!host:background"}, cwd=tmp_path)
    files = tmp_path.glob("jitlamp-*.trace")
    assert sorted(check(each)["events"] for each in files) == [5, 5, 5, 6]


def test_programs_that_a_script_runs_share_the_file(path):
    record(path, "sh", "-c", '"$0" ticks 2; "$0" ticks 3 & "$0" ticks 3; wait', HOST)
    assert ticks_in(path)[:2] == [0, 1] and check(path) == {"events": 8}


def test_a_second_run_replaces_a_trace_unless_it_is_to_append(path):
    env = {"JITLAMP_TRACE": "*", "JITLAMP_TRACE_FILE": str(path).replace("%", "%%")}
    for count, options in ((5, ""), (1, ""), (2, "append")):
        run(HOST, "ticks", count, env={**env, "JITLAMP_TRACE_OPTIONS": options})
    assert ticks_in(path) == [0, 0, 1]


def test_threads_that_end_leave_their_rings_to_new_ones(path):
    record(path, HOST, "churn", 500, options=["--ring", "64K"])
    assert path.stat().st_size <= 10 * BLOCK_BYTES
    assert check(path) == {"events": 16, "overwritten": 984}
    assert lines(path)[-2:] == ["> host:thread", "< host:thread unwound"]


def test_libraries_come_and_go(path):
    assert "matches no site" in record(path, HOST, "plugins", 6, PLUGIN, options=["-e", "plugin"])
    assert lines(path)[::2] == ["> plugin:run 0", "> plugin:run 2", "> plugin:run 4"]


def test_a_stream_has_every_event_and_rotates(path):
    record(path, HOST, "threads", 20_000, options=["--stream", "--ring", "16K"])
    assert check(path) == {"events": 3 * 5 * 20_000}
    record(path, HOST, "ticks", 100_000, options=["--rotate", "256K", "--files", "3"])
    files = sorted(path.parent.iterdir())
    assert [each.name for each in files] == [path.name + end for end in ("", ".1", ".2")]
    assert all(each.stat().st_size <= 256 << 10 and ticks_in(each) for each in files)
    kept = ticks_in(*files)
    assert kept == list(range(100_000 - len(kept), 100_000))
    assert check(*files) == {"events": len(kept), "overwritten": kept[0]}


def test_processes_rotate_one_stream_together(path):
    record(path, "sh", "-c", '"$0" ticks 30000 & "$0" ticks 30000; wait', HOST,
           options=["--rotate", "64K", "--files", "100"])
    assert check(*path.parent.iterdir()) == {"events": 60_000}


def test_short_lived_children_rotate_a_stream_and_their_parent_follows(path):
    for count in (100, 30):
        record(path, HOST, "forks", count,
               options=["--rotate", "64K", "--files", "99", "-e", "!host:background"])
    files = list(path.parent.iterdir())
    assert max(each.stat().st_size for each in files) <= 72 << 10
    assert check(*files) == {"events": 30 * 7} and lines(path)[-1] == "< host:fork"


def test_a_child_that_is_forked_during_a_rotation_keeps_no_lock(tmp_path):
    run(HOST, "forks", 10, timeout=30, env={
        "JITLAMP_TRACE": "!host:background", "JITLAMP_TRACE_STREAM": str(tmp_path / "t"),
        "JITLAMP_TRACE_OPTIONS": "rotate=64K,files=99", "LD_PRELOAD": str(MISHAPS)})
    assert check(*tmp_path.iterdir()) == {"events": 10 * 7}


@pytest.mark.parametrize("write", range(3, 11))  # the first two come before any event
@pytest.mark.parametrize("output", ["STREAM", "SNAP"])
def test_a_kill_within_a_write_leaves_no_damage_and_the_file_says_so(
        tmp_path, tmp_path_factory, output, write):
    run(HOST, "ticks", 2000, status=-signal.SIGKILL, cwd=tmp_path_factory.mktemp("snaps"), env={
        "JITLAMP_TRACE": "*", f"JITLAMP_TRACE_{output}": str(tmp_path / "t"),
        "JITLAMP_TRACE_TRIGGERS": "snap,delay=1999@*", "LD_PRELOAD": str(MISHAPS),
        "FATAL_WRITE": str(write)})
    path, = tmp_path.iterdir()
    report = check(path, status=1)
    assert lines(path) == [f"- host:tick {count}" for count in range(report.pop("events", 0))]
    assert report == {"warnings": 1}


def test_a_stream_outlives_being_emptied(path):
    record(path, HOST, "empty_file", 1000, path, options=["--rotate", "1G"])
    assert ticks_in(path)[-1000:] == list(range(1000))


def test_a_stream_says_when_it_was_not_finished(path):
    record(path, HOST, "leave_at_once", 1000, options=["--stream"])
    assert check(path, status=1) == {"events": 672, "warnings": 1}


def test_a_stream_has_events_from_libraries_destructors(path):
    host, plugin = path.with_name("host"), path.with_name("plugin.so")
    compile_to(host, "gcc -D_GNU_SOURCE -rdynamic", HERE / "host.c")
    compile_to(plugin, "gcc -shared -fPIC", HERE / "plugin.c", library=None)
    record(path, host, "linger", 1, plugin, options=["--stream"])
    assert lines(path) == ["- farewell:unloaded"] and check(path) == {"events": 1}


def test_a_plugin_with_its_own_copy_closes_its_files(path):
    plugin = path.with_name("plugin.so")
    compile_to(plugin, "gcc -shared -fPIC", HERE / "plugin.c")
    script = ("import ctypes, _ctypes, os, sys\n"
              "for turn in range(20):\n"
              "    plugin = ctypes.CDLL(sys.argv[1]); plugin.plugin_run(turn)\n"
              "    _ctypes.dlclose(plugin._handle); print(len(os.listdir('/proc/self/fd')))")
    assert len(set(record(path, sys.executable, "-c", script, plugin).split())) == 1
    assert check(path) == {"events": 60}


def test_a_child_that_runs_no_fork_handler_leaves_its_parents_trace_alone(path):
    source = path.with_name("raw.c")
    source.write_text("""#include <jitlamp/trace.h>
        #include <sys/wait.h>
        #include <unistd.h>
        int main(void) {
            int status = 0;
            jitlamp_trace_start_from_env();
            JITLAMP_SPAN(host, outer, "");
            pid_t child = _Fork();
            for (int at = 0; !child && at < 5000; at++)
                JITLAMP_EVENT(host, in_child, "%d", at);
            if (child && waitpid(child, &status, 0))
                JITLAMP_EVENT(host, in_parent, "");
            return status != 0;
        }""")
    compile_to(path.with_name("raw"), "gcc -O2 -D_GNU_SOURCE", source)
    record(path, path.with_name("raw"))
    assert lines(path) == ["> host:outer", "  - host:in_parent", "< host:outer"]
    assert check(path) == {"events": 3}


def test_a_site_under_a_lock_that_fork_waits_for(path):
    record(path, HOST, "fork_under_lock", 1000, timeout=30)
    assert check(path) == {"events": 1000}


def test_a_fiber_that_is_freed_with_a_span_open(path):
    record(path, HOST, "fiber")
    assert lines(path) == ["[1] > host:fiber", "- host:tick 0", "[1] < host:fiber unwound"]


def disk_of(blocks, spare=100):
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (blocks * BLOCK_BYTES + spare,) * 2)


@pytest.mark.parametrize("options", [[], ["--stream"]], ids=["rings", "stream"])
@pytest.mark.parametrize("blocks", [1, 2, 7])
@pytest.mark.parametrize("spare", [100, 4096])
def test_a_full_disk_costs_only_events_and_each_is_counted(path, options, blocks, spare):
    said = record(path, HOST, "ticks", 10_000, options=options, preexec_fn=disk_of(blocks, spare),
                  status=None)
    report = check(path, status=None)
    assert "lost" not in report or f"jitlamp: {report['lost']} events were lost" in said
    assert sum(report.values()) == 10_000 and set(report) <= {"events", "lost", "overwritten"}
    assert report.get("events", 0) >= (1000 if blocks == 7 else 0)
    if blocks == 7 and not options:
        assert ticks_in(path)[-1] == 9999


@pytest.mark.parametrize("blocks", [1, 2, 7])
def test_a_snap_counts_the_events_that_it_had_no_room_for(tmp_path, blocks):
    run(HOST, "ticks", 10_000, preexec_fn=disk_of(blocks, 4096), env={
        "JITLAMP_TRACE": "*", "JITLAMP_TRACE_SNAP": str(tmp_path / "s"),
        "JITLAMP_TRACE_TRIGGERS": "snap,delay=9999@*"})
    report = check(tmp_path / "s.1", status=1)
    assert sum(report.values()) == 10_000 and set(report) <= {"events", "lost"}


def test_a_disk_that_is_full_from_the_start_is_an_error(path):
    assert "File too large" in record(path, HOST, "ticks", preexec_fn=disk_of(0), status=3)


def test_a_closed_pipe_does_not_kill_the_host():
    reader, writer = os.pipe()
    os.close(reader)
    assert subprocess.run([HOST, "ticks", "9"], env={"JITLAMP_TRACE_PRINT": "*"},
                          stderr=writer).returncode == 0
    os.close(writer)


@pytest.mark.parametrize("options", [[], ["--stream"]], ids=["rings", "stream"])
def test_a_file_that_takes_the_traces_descriptor_is_not_written(path, options):
    own = path.with_name("own")
    record(path, HOST, "daemon", 1000, own, options=options)
    assert own.read_bytes() == b"" and check(path) == {"events": 1000}


def test_spans_past_the_depth_limit_are_lost_whole(path):
    record(path, HOST, "recurse", 65536 + 10)
    assert check(path, status=1) == {"events": 2 * 65536, "lost": 10}
    assert re.search(r" 65535 > host:recursion\n", printed(path)[0])


def test_refused_patching_names_the_flag_build_and_both_ways_round_it_work(path):
    assert "JITLAMP_TRACE_FLAG_BUILD" in record(path, HOST, "forbidden", status=3)
    assert "JITLAMP_TRACE_FLAG_BUILD" in printed(path)[1]
    assert bare(run(HOST, "forbidden", env={
        "JITLAMP_TRACE_PRINT": "*", "JITLAMP_TRACE_OPTIONS": "patch-through-file"})) == [
        "- host:tick 0"]
    compile_to(path.with_name("flags"), "gcc -O2 -D_GNU_SOURCE -DJITLAMP_TRACE_FLAG_BUILD",
               HERE / "host.c")
    record(path, path.with_name("flags"), "forbidden")
    assert ticks_in(path) == [0]


def test_a_crash_handler_can_snap(tmp_path):
    run(HOST, "crash", 3, tmp_path / "s",
        env={"JITLAMP_TRACE": "*", "JITLAMP_TRACE_SNAP": str(tmp_path / "unused")})
    assert lines(tmp_path / "s") == ["> host:doomed", *(f"  - host:tick {n}" for n in range(3))]
    assert check(tmp_path / "s", status=1) == {"events": 4, "open": 1}


def test_triggers_snap_after_a_delay_and_as_often_as_they_are_told(path):
    record(path, HOST, "ticks", 10, options=["--trigger", "snap,delay=3,count=2@host:tick"])
    assert [ticks_in(each)[-1] for each in sorted(path.parent.glob("*.snap.*"))] == [3, 4]


def test_triggers_resume_and_suspend_and_open_spans_still_end(path):
    record(path, HOST, "spans", 9, options=[
        "--suspended", "--trigger", "resume,delay=2,count=1@host:inner",
        "--trigger", "suspend,delay=3@host:outer"])
    assert lines(path) == ["> host:inner text", "  - host:tick 2", "< host:inner",
                           "> host:outer 3", "< host:outer"]


def test_a_trigger_aborts_with_the_stream_whole(path):
    output = record(path, HOST, "ticks", 99, options=["--stream", "--trigger", "abort,delay=4@*"],
                    status=128 + signal.SIGABRT,
                    preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CORE, (0, 0)))
    assert "aborting at the site host:tick" in output and ticks_in(path) == [0, 1, 2, 3, 4]


def test_counts_and_flat_printing_from_the_environment(tmp_path):
    output = run(HOST, "spans", 2, cwd=tmp_path, env={
        "JITLAMP_TRACE_COUNT": "host:tick", "JITLAMP_TRACE_PRINT": "*{kind=span}",
        "JITLAMP_TRACE_OPTIONS": "flat"})
    assert bare(output)[:3] == ["> host:outer 0", "> host:inner text", "< host:inner"]
    assert re.search(r" 2  host:tick  .*host.c:\d+\n$", output) and not list(tmp_path.iterdir())


@pytest.mark.parametrize("variable, value, message", [
    ("JITLAMP_TRACE", "host{", "column 6"), ("JITLAMP_TRACE_TRIGGERS", "snip@*", "column 1"),
    ("JITLAMP_TRACE_OPTIONS", "ring=1", "at least"), ("JITLAMP_TRACE_OPTIONS", "rng", "column 1"),
    ("JITLAMP_TRACE_FILE", "precious", "not a trace"), ("JITLAMP_TRACE_FILE", "no/t", "No such")])
def test_a_bad_variable_is_refused_with_its_cause(tmp_path, variable, value, message):
    (tmp_path / "precious").write_text("words")
    assert message in run(HOST, "ticks", env={"JITLAMP_TRACE": "*", variable: value}, cwd=tmp_path,
                          status=3)
    assert [each.read_text() for each in tmp_path.iterdir()] == ["words"]


@pytest.mark.parametrize("library", ["libjitlamp.a", "libjitlamp.so"])
def test_an_exit_leaves_the_handlers_that_a_fork_in_another_thread_is_running(tmp_path, library):
    """The fork waits in a library's handler until the program and libjitlamp are finalized."""
    (tmp_path / "last.c").write_text("""#include <pthread.h>
        #include <semaphore.h>
        #include <unistd.h>
        int __register_atfork(void (*)(void), void (*)(void), void (*)(void), void *);
        static sem_t forking, finalized;
        static pthread_t thread;
        static void wait_in_fork(void) { sem_post(&forking); sem_wait(&finalized); }
        static void *run(void *unused) { if (!fork()) _exit(0); return unused; }
        void start_fork(void) {
            __register_atfork(wait_in_fork, NULL, NULL, NULL);
            pthread_create(&thread, NULL, run, NULL);
            sem_wait(&forking);
        }
        __attribute__((destructor)) static void end(void) {
            sem_post(&finalized);
            pthread_join(thread, NULL);
        }""")
    (tmp_path / "host.c").write_text("""#include <jitlamp/trace.h>
        void start_fork(void);
        int main(void) { jitlamp_trace_start_from_env(); JITLAMP_EVENT(a, b, ""); start_fork(); }
        """)
    last = tmp_path / "liblast.so"
    compile_to(last, "gcc -shared -fPIC", tmp_path / "last.c", library=None)
    compile_to(tmp_path / "host", "gcc", tmp_path / "host.c", BUILD / library, last,
               f"-Wl,-rpath,{BUILD}", library=None)
    assert run(tmp_path / "host") == ""
