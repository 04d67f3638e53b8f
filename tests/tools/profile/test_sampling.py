"""What the sampler counts, whom it follows, and how a run ends."""
import http.server
import os
import re
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from support import JITLAMP, run
from tools.profile.samples import (WORK, Profiler, await_samples, is_between_ticks, profile,
                                   tracer_of)
from tools.stack.looks import Target, statuses_of, wait_until

FAST = ("--rate", 499)


def ticks_run_by(pid):
    return int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11])


@pytest.mark.parametrize("mode", ["turns", "periodic", "bursts", "threads", "orphan", "exec",
                                  "outlived"])
def test_shares_are_right(mode):
    found = profile(*FAST, "--", WORK, mode, 500)
    found.check_split()
    assert not found.report["cut_short"]
    assert 0.6 < found.report["time"] / 500e6 < 1.4
    assert not found.within("sleep_for_ever")


def test_inlined_functions_have_their_own_shares():
    profile(*FAST, "--", WORK, "inlined", 500).check_split("inlined_light", "inlined_heavy")


def test_threads_that_are_shorter_than_a_tick_count_in_full():
    """Each lives for two fifths of a tick. The time since its start would give them 6% in all."""
    found = profile("--rate", 199, "--", WORK, "brief", 1200)
    assert 0.1 < 1 - found.share(lambda stack: "main" in stack) < 0.45


def test_threads_that_wait_for_a_cpu_count_for_what_they_ran():
    """The two threads are both ready to run for half of the time, and only one for the rest."""
    cpu = min(os.sched_getaffinity(0))
    found = profile(*FAST, "--", "taskset", "-c", cpu, WORK, "threads", 500)
    assert 0.2 < found.split()[0] < 0.3


@pytest.mark.parametrize("pick", [min, max])
def test_threads_that_wake_each_other_are_sampled_where_they_run(pick):
    """They share a CPU, with the sampler or without. One of them is nearly always waiting for it in
    a system call, though those take only a few percent of their time."""
    cpus = os.sched_getaffinity(0)
    found = profile(*FAST, "--", "taskset", "-c", pick(cpus), WORK, "ping-pong", 800,
                    before=("taskset", "-c", min(cpus)))
    assert found.share(lambda stack: "light_for" in stack) > 0.75
    assert 0.85 < found.report["time"] / 800e6 < 1.15


def test_the_sampler_keeps_off_its_targets_cpu_until_its_stops_end_in_calls():
    """The test puts the two on one CPU. The target makes no call until it gets a signal."""
    cpus = os.sched_getaffinity(0)
    shared = {min(cpus)}
    script = """trap "exec dd if=/dev/zero of=/dev/null bs=64k" USR1
                echo ready; while :; do :; done"""
    with Target("taskset", "-c", *shared, "sh", "-c", script) as target:
        profiler = Profiler(*FAST, "-p", target.pid)
        tracer = tracer_of(profiler.process)
        wait_until(lambda: is_between_ticks(tracer), "the start of sampling")
        os.sched_setaffinity(tracer, shared)
        wait_until(lambda: os.sched_getaffinity(tracer) == (cpus - shared or cpus), "a move")
        target.process.send_signal(signal.SIGUSR1)
        wait_until(lambda: os.sched_getaffinity(tracer) == cpus, "the sampler on any CPU")
        profiler.process.send_signal(signal.SIGINT)
        profiler.finish()


def test_threads_are_sampled_with_no_descriptors_to_spare():
    profile(*FAST, "--", WORK, "threads", 500, before=("prlimit", "--nofile=28")).check_split()


def test_short_children_count_for_what_they_ran():
    """On one CPU, each is found waiting for it more often than running."""
    script = "for job in 1 2 3 4; do for i in {1..250}; do /bin/true; done & done; wait; times"
    cpu = max(os.sched_getaffinity(0))
    found = profile(*FAST, "--", "taskset", "-c", cpu, "bash", "-c", script)
    truth = 1e9 * sum(map(float, re.findall(r"m([\d.]+)s", found.output)))
    assert 0.9 < found.report["time"] / truth < 1.3


def test_time_that_no_tick_finds_is_shown():
    """The program ends long before the first tick, and its time is all its child's."""
    found = profile("--rate", 1, "--", "sh", "-c", '"$0" turns 50; :', WORK)
    assert found.report["time"] > 30e6


def profile_line(line, rate, **options):
    """Profiles a shell with -p while it runs one line, and until all that this starts has ended.
    The shell has had children before. It is busy at first, to show when sampling has begun."""
    script = '''"$0" turns 300; echo ready; until read -rt 0; do :; done; read -r line; times
                : "$(eval "$line")"; times; read -r || :'''
    with Target("bash", "-c", script, WORK, **options) as target:
        def read_time():
            times = re.findall(r"m([\d.]+)s", target.read_line() + target.read_line())
            return 1e9 * sum(map(float, times[2:]))

        profiler = Profiler("--rate", rate, "-p", target.pid)
        await_samples(target.pid, 2)
        print(line, file=target.process.stdin, flush=True)
        children = -read_time() + read_time()
        profiler.process.send_signal(signal.SIGINT)
        found = profiler.finish()
        target.finish()
    shell = sum(row["time"] for row in found.report["threads"] if row["id"] == target.pid)
    return found, children, found.report["time"] - shell


def test_short_children_of_a_running_process_count_from_the_start_of_the_run():
    _, truth, counted = profile_line('for i in {1..50}; do "$0" turns 4; done', 199)
    assert truth - 60e6 < counted < truth + 250e6


def test_an_orphan_of_a_running_process_is_found_by_its_group():
    found, _, _ = profile_line('( ("$0" light 800 &) & )', 99, preexec_fn=os.setpgrp)
    assert found.within("light_for") > 100e3


def test_an_orphan_that_leaves_its_session_is_counted_or_named():
    found, _, _ = profile_line('setsid -f "$0" light 800', 99)
    assert found.within("light") or any("may be an orphan" in warning
                                        for warning in found.report["warnings"])


def test_an_orphan_that_ends_between_two_ticks_has_a_warning():
    """The script is the target's parent, and adopts the orphan. A tick may find it by chance."""
    script = """import ctypes, os, subprocess, sys
ctypes.CDLL(None).prctl(36, 1)  # PR_SET_CHILD_SUBREAPER
shell = subprocess.Popen(["sh", "-c", 'read _; ("$0" light 1 &); read _', sys.argv[1]],
                         stdin=subprocess.PIPE, bufsize=0)
print("ready", shell.pid, flush=True)
input()
shell.stdin.write(b"go\\n")
os.wait()
print("reaped", flush=True)
sys.stdin.read()"""
    with Target(sys.executable, "-c", script, WORK) as parent:
        profiler = Profiler("--rate", 1, "-p", parent.words[0])
        tracer = tracer_of(profiler.process)
        wait_until(lambda: is_between_ticks(tracer), "the start of sampling")
        print(file=parent.process.stdin, flush=True)
        assert parent.read_line().strip() == "reaped"
        profiler.process.send_signal(signal.SIGINT)
        found = profiler.finish()
    assert len(found.report["threads"]) > 1 or any(
        "may be an orphan" in warning for warning in found.report["warnings"])


def test_children_that_the_kernel_does_not_count_have_a_warning():
    script = """import signal, subprocess, sys
signal.signal(signal.SIGCHLD, signal.SIG_IGN)
subprocess.run([sys.argv[1], "turns", "100"])"""
    found = profile(*FAST, "--", sys.executable, "-c", script, WORK)
    assert any("ignores SIGCHLD" in warning for warning in found.report["warnings"])


def test_a_rate_that_cannot_be_kept_and_a_deep_stack():
    found = profile("--rate", 10000, "--", WORK, "deep", 2000)
    assert any("could not keep up" in warning for warning in found.report["warnings"])
    assert found.report["achieved_rate"] < 8000
    assert 0.6 < found.report["time"] / 2000e6 < 1.4
    found.check_split()
    assert {stack.count("descend") for stack in found.stacks if "heavy" in stack} == {5000}
    assert not found.report["cut_short"]


def test_slow_debug_info_costs_no_samples(tmp_path):
    """The server gives the debug file only once the program has ended."""
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            if build_id not in self.path:
                return self.send_error(404)
            wait_until((tmp_path / "ended").exists, "the program's end")
            self.send_response(200)
            self.end_headers()
            self.wfile.write(WORK.read_bytes())

        def log_message(self, *_):
            pass

    build_id = run("readelf", "-n", WORK).partition("Build ID: ")[2].split()[0]
    run("strip", "-o", tmp_path / "work", WORK)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        found = profile(*FAST, "--", "sh", "-c", "./work phases 500; touch ended", cwd=tmp_path,
                        env={"DEBUGINFOD_URLS": f"http://127.0.0.1:{server.server_port}",
                             "DEBUGINFOD_CACHE_PATH": str(tmp_path / "cache"),
                             "no_proxy": "127.0.0.1"})
        server.shutdown()
    found.check_split()


def test_wall_time_counts_sleepers_without_waking_them():
    with Target(WORK, "endless") as target:
        def sleeps():
            return {thread: status["voluntary_ctxt_switches"]
                    for thread, status in statuses_of(target.pid).items() if thread != target.pid}
        wait_until(lambda: [status["State"][0] for status in statuses_of(target.pid).values()]
                   .count("S") == 2, "the sleepers")
        before = sleeps()
        profiler = Profiler("--wall", *FAST, "-p", target.pid)
        await_samples(target.pid, 100)
        profiler.process.send_signal(signal.SIGINT)
        found = profiler.finish()
        assert sleeps() == before
    assert found.within("sleep_for_ever") == found.within("read_to_end")
    assert 0.95 < found.within("in_turns") / found.within("read_to_end") < 1.05
    assert found.whole_share() == 1


def test_wall_time_follows_a_thread_from_one_wait_to_the_next():
    found = profile("--wall", *FAST, "--", WORK, "bursts", 200)
    assert found.within("usleep") and found.within("light") and found.within("heavy")
    assert 0.8 < found.report["time"] / found.report["elapsed"] <= 1


def test_a_short_command_that_is_killed_has_a_report():
    found = profile(*FAST, "--", WORK, "crash", 100, status=128 + signal.SIGKILL)
    assert found.within("heavy") and not found.report["cut_short"]


def test_the_exit_status_is_passed_on():
    assert profile("--", "sh", "-c", "echo spoken; exit 7", status=7).output == "spoken\n"


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_an_interrupt_ends_the_command_and_gives_a_report(send):
    profiler = Profiler(*FAST, "--", WORK, "endless", stdin=subprocess.PIPE, start_new_session=True,
                        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    await_samples(int(profiler.process.stderr.readline().split()[1]))
    send(profiler.process.pid, signal.SIGINT)
    profiler.process.wait(120)
    assert profiler.finish(-signal.SIGINT).within("in_turns")


@pytest.mark.parametrize("is_reaped", [True, False])
def test_the_end_of_a_process_ends_the_run(is_reaped):
    with Target(WORK, "endless") as target:
        profiler = Profiler(*FAST, "-p", target.pid)
        await_samples(target.pid)
        target.process.kill()
        if is_reaped:
            target.process.wait()
        assert profiler.finish().within("in_turns")


def test_only_the_time_of_the_run_counts():
    with Target(WORK, "endless") as target:
        wait_until(lambda: ticks_run_by(target.pid) > 40, "some work")
        found = profile(*FAST, "--duration", 0.2, "-p", target.pid)
        target.finish()
    assert found.report["elapsed"] >= max(0.2e9, found.report["time"] / 1.2)


def test_refusals(tmp_path):
    assert "there is no process" in run(JITLAMP, "profile", "-p", 2 ** 31 - 1, status=2)
    assert "No such file" in run(JITLAMP, "profile", "--", tmp_path / "absent", status=127)
    assert "Permission denied" in run(JITLAMP, "profile", "--", tmp_path, status=126)
    with Target("strace", "-o", os.devnull, WORK, "endless") as target:
        refusal = run(JITLAMP, "profile", "-p", target.words[0], status=2)
        assert "already traced by strace" in refusal
        target.finish()


@pytest.mark.parametrize("duration", [(), ("--duration", 0.01)])
def test_a_supervisors_signals_reach_the_command(duration):
    """They do so after the report too."""
    names = ["HUP", "QUIT", "USR1", "USR2"]
    script = f"""import signal
numbers = {[int(signal.Signals["SIG" + name]) for name in names]}
signal.pthread_sigmask(signal.SIG_BLOCK, numbers)
signal.alarm(120)
print("ready", flush=True)
for _ in numbers:
    print(signal.sigwait(numbers).name, flush=True)"""
    profiler = Profiler(*duration, "--", sys.executable, "-c", script)
    assert profiler.process.stderr.readline() == "ready\n"
    if duration:
        wait_until(profiler.folded.exists, "the report")
    for name in names:
        profiler.process.send_signal(signal.Signals["SIG" + name])
        assert profiler.process.stderr.readline() == f"SIG{name}\n"
    profiler.finish()


def test_a_hangup_ends_the_run_with_a_report():
    with Target(WORK, "endless") as target:
        profiler = Profiler(*FAST, "-p", target.pid,
                            preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL))
        await_samples(target.pid)
        profiler.process.send_signal(signal.SIGHUP)
        assert profiler.finish().within("in_turns")


def test_a_daemon_that_outlives_the_command_is_named():
    reader, writer = os.pipe()
    try:
        found = profile("--", "sh", "-c", "exec 3<&0; cat <&3 >/dev/null 2>&1 &", stdin=reader)
    finally:
        os.close(reader)
        os.close(writer)
    assert any("goes on; profile it with -p" in warning for warning in found.report["warnings"])
