"""Every thread is found, and its stack is whole and from one moment."""
import os
import select
import signal
import subprocess
import sys
import time

import pytest

from support import JITLAMP, run
from tools.stack.looks import (CALLER, RACING, SHAPES, Target, capture, functions_of, is_traced,
                               look, status_of, statuses_of, wait_until)


def stack_through(report, function):
    (stack,) = (functions_of(thread) for thread in report["threads"]
                if function in functions_of(thread))
    return stack


@pytest.mark.parametrize("shape, threads, depth, outer", [
    ("deep", 2, 40000, "go_deep"), ("main-deep", 1, 5000, "main"),
    ("signal", 2, 10, "raise_on_heap"), ("main-signal", 1, 10, "main"),
    ("inner-signal", 2, 10, "raise_on_own_stack"), ("switch", 2, 10, "switch_stacks")])
def test_a_stack_is_whole(shape, threads, depth, outer):
    with Target(SHAPES, shape, depth) as target:
        target.await_calls(threads)
        stack = stack_through(look(target.pid), "wait_for_end")
        assert stack.count("descend") == depth and outer in stack[depth:]
        target.finish()


def test_a_stack_in_a_large_heap_is_copied_in_part():
    with Target(SHAPES, "coroutine", 10) as target:
        target.await_calls()
        assert "coroutine" in stack_through(look(target.pid, status=None), "wait_for_end")
        assert capture(target.pid)["threads"][0]["copied"] < 1 << 20
    with Target(SHAPES, "coroutine", 10000) as target:
        target.await_calls()
        (thread,) = look(target.pid, status=1)["threads"]
        assert "was not copied" in thread["stopped"]
        assert 1000 < functions_of(thread).count("descend") < 10000


def test_a_stack_is_from_one_moment():
    with Target(SHAPES, "alternating") as target:
        seen = []

        def has_seen_both():
            thread = look(target.pid, status=None)["threads"][1]
            kinds = {"left", "right"} & set(functions_of(thread))
            assert len(kinds) < 2 and ("alternate" in functions_of(thread) or not kinds), thread
            seen.extend(kinds)
            return len(seen) >= 20 and len(set(seen)) == 2
        wait_until(has_seen_both, "both stacks", 0)


def test_a_thread_that_wakes_during_every_copy():
    with Target(SHAPES, "restless", 100000) as target:
        for _ in range(3):
            assert capture(target.pid)["threads"][1]["copied"] > 200 * 100000
        assert target.process.poll() is None


def test_many_threads():
    with Target(SHAPES, "many", 2000) as target:
        target.await_calls(2001)
        threads = look(target.pid)["threads"]
        assert threads[0]["id"] == target.pid
        assert {thread["id"] for thread in threads} == set(statuses_of(target.pid))
        assert all("wait_for_mutex" in functions_of(thread) for thread in threads[1:])


def test_only_the_used_stack_is_copied():
    def bytes_copied(count):
        with Target(SHAPES, "many", count) as target:
            target.await_calls(count + 1)
            return sum(thread["copied"] for thread in capture(target.pid)["threads"][1:])
    assert bytes_copied(500) == 10 * bytes_copied(50) < 500 * 8192


def test_more_busy_threads_than_cpus():
    count = 4 * os.cpu_count()
    with Target(SHAPES, "busy", count) as target:
        assert [thread["capture"] for thread in capture(target.pid)["threads"][1:]] == [
            "stopped"] * count


def test_a_busy_thread_is_seen_at_its_work():
    with Target(RACING, "urandom") as target:
        wait_until(lambda: "read_device" in functions_of(
            look(target.pid, status=None)["threads"][1]), "the thread's work")


def test_uninterruptible_sleep():
    with Target(SHAPES, "vfork") as target:
        wait_until(lambda: status_of(target.pid)["State"][0] == "D", "the sleep")
        (thread,) = capture(target.pid)["threads"]
        assert (thread["capture"], thread["reason"]) == (
            "unstopped", "it is in uninterruptible sleep")
        assert "clone" in functions_of(look(target.pid, status=None)["threads"][0])[0]
        assert not is_traced(target.pid)
        target.finish()


def test_a_thread_that_never_reaches_its_stop():
    """It is nearly always inside vfork, and a child that finds it traced does not exit."""
    with Target(SHAPES, "stuck") as target:
        def is_stuck():
            (thread,) = capture(target.pid)["threads"]
            return select.select([target.process.stdout], [], [], 0)[0] and thread
        assert wait_until(is_stuck, "a thread that does not stop", 0)["capture"] == "unstopped"
        assert not is_traced(target.pid)
        target.finish()


def test_the_first_thread_has_exited():
    with Target(SHAPES, "leaderless") as target:
        wait_until(lambda: status_of(target.pid)["State"][0] == "Z", "the first thread's end")
        target.await_calls()
        report = look(target.pid)
        (thread,) = report["threads"]
        assert report["process"] == target.pid != thread["id"]
        assert "outlive_leader" in functions_of(thread)
        target.finish()


def test_a_kernel_worker_is_no_damage():
    with Target(SHAPES, "worker") as target:
        target.await_calls(2)
        assert [thread["kernel_worker"] for thread in look(target.pid)["threads"]] == [False, True]


def test_the_id_of_a_thread():
    with Target(SHAPES, "many", 1) as target:
        target.await_calls(2)
        (other,) = set(statuses_of(target.pid)) - {target.pid}
        assert look(other) == look(target.pid)


def test_what_is_known_of_a_process():
    before = time.time_ns()
    with Target("unshare", "--map-root-user", "--pid", "--fork", "--kill-child", SHAPES, "many",
                1) as target:
        target.enter_child()
        found = capture(target.pid)
    assert (found["id"], found["own_id"], found["user"]) == (target.pid, 1, os.getuid())
    assert [thread["own_id"] for thread in found["threads"]] == [1, 2]
    # The kernel gives it in hundredths of a second.
    assert before - 20000000 < found["start_time"] < time.time_ns()


def test_a_name_with_any_character():
    name = "a) R (\\\n\t1 2"
    with Target(sys.executable, "-c", f"open('/proc/self/comm', 'w').write({name!r});"
                "print('ready', flush=True); input()") as target:
        assert look(target.pid, status=None)["threads"][0]["name"] == r"a) R (\\x0a\x091 2"


@pytest.mark.parametrize("mode", ["look", "thread"])
def test_the_caller_keeps_its_children(mode):
    """The caller checks its signals, its descriptors and its children's exit statuses."""
    assert capture(0, 20, mode)["threads"][0]["copied"]


@pytest.mark.parametrize("mode", ["look", "thread"])
def test_the_callers_own_process(mode):
    assert capture(-1, 3, mode)["threads"][0]["copied"]


def test_a_caller_that_waits_for_any_child():
    """It takes the news of the stops from a tracer that is one of its threads."""
    with Target(SHAPES, "many", 20) as target:
        target.await_calls(21)
        assert {thread["capture"] for thread in capture(target.pid, 5, "reaper")["threads"]} == {
            "stopped"}
        target.finish()


def test_the_command_looks_at_itself():
    report = run("sh", "-c", 'exec "$0" stack $$', JITLAMP)
    assert "capture_threads" in report and "report_open" in report


def test_the_caller_ignores_its_children():
    with Target(SHAPES, "plain") as target:
        target.await_calls()
        assert "wait_for_end" in run(JITLAMP, "stack", target.pid, preexec_fn=lambda: signal.signal(
            signal.SIGCHLD, signal.SIG_IGN))


@pytest.mark.parametrize("mode", ["look", "thread"])
def test_threads_that_exec_during_looks(mode):
    """Each exec is by another thread than the first, so it kills threads that are being traced."""
    process = subprocess.Popen([SHAPES, "exec", "60"], stdin=subprocess.DEVNULL,
                               stdout=subprocess.DEVNULL)
    try:
        messages = []
        while process.poll() is None:
            messages.append(run(CALLER, mode, process.pid, 10 ** 9, status=1))
        assert process.returncode == 0
        assert any("called exec during the look; look again" in message for message in messages)
        assert all("called exec" in message for message in messages[:-1]), set(messages)
    finally:
        process.kill()
        process.wait()
