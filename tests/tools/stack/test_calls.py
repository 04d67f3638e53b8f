"""A look changes the result of no system call, whether a thread is blocked in it or racing."""
import os
import platform
import random
import signal
import subprocess
import sys
import time

import pytest

from support import JITLAMP, run
from tools.stack.looks import (CALLER, FRAGILE, HERE, RACES, RACING, SHAPES, Target, capture,
                               functions_of, is_traced, look, status_of, statuses_of, wait_until)

BLOCKED = [sys.executable, "-B", HERE / "blocked.py"]
STOPPED = {"wait4", "poll", "endless ppoll", "endless select", "read", "eventfd", "sigsuspend",
           "nanosleep"}
UNSTOPPED = {"ppoll", "select", "epoll", "epoll_pwait", "write", "send", "waitall", "low water",
             "recv", "accept", "terminal", "semop", "sigtimedwait", "pause", "futex",
             "timed futex", "flock"}


def switches(pid):
    return {status["Name"]: [count for key, count in status.items() if "ctxt_switches" in key]
            for status in statuses_of(pid).values() if status["Name"] in UNSTOPPED}


@pytest.fixture
def blocked():
    with Target(*BLOCKED) as target:
        try:
            wait_until(lambda: STOPPED | UNSTOPPED <= {
                status["Name"] for status in statuses_of(target.pid).values()}, "every thread")
            target.await_calls(len(STOPPED | UNSTOPPED) + 1)
            yield target
        finally:  # so that it removes its semaphore
            target.process.stdin.close()
            target.process.wait(120)


@pytest.mark.parametrize("mode", ["look", "thread"])
def test_blocked_calls(blocked, mode):
    before = switches(blocked.pid)
    capture(blocked.pid, 10, mode)
    blocked.await_calls(len(STOPPED | UNSTOPPED) + 1)
    threads = capture(blocked.pid, 1, mode)["threads"][1:]
    # Under a seccomp filter, as in a container, these would restart as another call.
    unstopped = UNSTOPPED | ({"poll", "nanosleep"}
                             if status_of(blocked.pid)["Seccomp"] != "0" else set())
    assert {thread["name"]: thread["capture"] for thread in threads} == {
        name: "unstopped" if name in unstopped else "stopped" for name in STOPPED | UNSTOPPED}
    assert switches(blocked.pid) == before and not is_traced(blocked.pid)
    blocked.await_calls(len(STOPPED | UNSTOPPED) + 1)
    blocked.finish()


def test_calls_and_thread_pointers_are_known(blocked):
    """After a stop, the look finds the timed futex in restart_syscall."""
    stopped = {thread["name"] for thread in capture(blocked.pid, 1, "insist")["threads"]
               if thread["capture"] == "stopped"}
    assert {"futex", "flock"} <= stopped
    blocked.await_calls(len(STOPPED | UNSTOPPED) + 1)
    named = {thread["name"]: thread for thread in capture(blocked.pid)["threads"][1:]}
    assert named["timed futex"]["call"][0] == named["futex"]["call"][0]
    assert named["write"]["call"][3] == 1 << 20 and named["epoll"]["call"][4] == 1000000
    if platform.machine() == "x86_64":
        assert {thread["thread_pointer"] for thread in named.values()} == set(
            map(int, blocked.words[1:]))
    blocked.await_calls(len(named) + 1)
    blocked.finish()


def test_a_blocked_thread_has_its_stack(blocked):
    for thread in look(blocked.pid, status=None)["threads"][1:]:
        assert "ffi_call" in functions_of(thread) or thread["name"] in UNSTOPPED, thread
        assert thread["frames"][0]["module"].endswith("libc.so.6")
    blocked.await_calls(len(STOPPED | UNSTOPPED) + 1)
    blocked.finish()


def test_timeouts_expire_under_endless_looks():
    """A timeout that began again at each look would never expire."""
    with Target(*BLOCKED, "timeouts") as target:
        message = run(CALLER, "look", target.pid, 10 ** 9, status=1)
        assert "exited" in message
        target.finish()


@pytest.mark.parametrize("race", RACES)
def test_racing_calls(race):
    with Target(RACING, race) as target:
        capture(target.pid, 60)
        target.finish()


@pytest.mark.parametrize("race", FRAGILE)
def test_a_debuggers_stop_would_show(race):
    """So the targets of the test above can tell."""
    with Target(RACING, race) as target:
        wait_until(lambda: capture(target.pid, 20, "plain") or target.process.poll(), "a fault")
        assert " gave " in target.read_line()


def test_a_tracer_in_a_thread_repairs_too():
    with Target(RACING, "write", "zero") as target:
        capture(target.pid, 50, "thread")
        target.finish()


def test_two_looks_at_once():
    with Target(RACING, "write", "epoll") as target:
        callers = [subprocess.Popen([CALLER, "look", str(target.pid), "50"],
                                    stdout=subprocess.PIPE) for _ in range(2)]
        assert [(caller.communicate()[0][:1], caller.returncode) for caller in callers] == [
            (b"{", 0)] * 2
        target.finish()


def test_the_tracer_stays_for_a_write_that_blocks():
    """It holds neither the command nor the command's output, and another look can pass it."""
    with Target(RACING, "bursts") as target:
        wait_until(lambda: capture(target.pid) and is_traced(target.pid), "a long repair", 0)
        assert len(look(target.pid, status=None)["threads"]) == 3
        wait_until(lambda: not is_traced(target.pid), "the tracer's end")
        target.finish()


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSTOP])
def test_the_command_is_killed_or_stopped_at_any_instant(number):
    chance = random.Random(number)
    with Target(RACING, "write", "sendmsg") as target:
        for _ in range(40):
            command = subprocess.Popen([CALLER, "look", str(target.pid), str(10 ** 9)],
                                       process_group=0)
            try:
                time.sleep(chance.uniform(0.002, 0.02))
                os.killpg(command.pid, number)
                wait_until(lambda: not is_traced(target.pid), "the target's release")
                assert command.poll() in (None, -signal.SIGKILL)
            finally:
                os.killpg(command.pid, signal.SIGKILL) if command.returncode is None else None
                command.wait()
        target.finish()


def test_a_stopped_process_stays_stopped():
    with Target(SHAPES, "busy", 2) as target:
        os.kill(target.pid, signal.SIGSTOP)
        assert os.waitid(os.P_PID, target.pid, os.WSTOPPED).si_status == signal.SIGSTOP
        for _ in range(3):
            wait_until(lambda: {status["State"][0] for status in statuses_of(target.pid).values()}
                       == {"T"}, "the stop")
            assert [thread["capture"] for thread in capture(target.pid)["threads"]] == [
                "stopped"] * 3
        pcs = [[thread["frames"][0]["address"]
                for thread in look(target.pid, status=None)["threads"]] for _ in range(2)]
        assert pcs[0] == pcs[1]
        assert not os.waitid(os.P_PID, target.pid, os.WSTOPPED | os.WCONTINUED | os.WNOHANG)
        os.kill(target.pid, signal.SIGCONT)
        target.finish()


def test_a_stop_that_comes_during_looks_holds():
    with Target(SHAPES, "busy", 1) as target:
        with subprocess.Popen([CALLER, "look", str(target.pid), str(10 ** 9)],
                              stdout=subprocess.PIPE) as caller:
            for number, change in [(signal.SIGSTOP, os.WSTOPPED),
                                   (signal.SIGCONT, os.WCONTINUED)] * 50:
                os.kill(target.pid, number)
                wait_until(lambda: os.waitid(os.P_PID, target.pid, change | os.WNOHANG), number)
            target.finish()
            assert b"exited" in caller.communicate()[0]


def test_an_ignored_signal_wakes_no_other_thread():
    """It would end the second thread's epoll_wait if the first were traced just then."""
    with Target(SHAPES, "polling") as target:
        target.await_calls(2)
        with subprocess.Popen([CALLER, "look", str(target.pid), "100"],
                              stdout=subprocess.PIPE) as caller:
            while caller.poll() is None:
                os.kill(target.pid, signal.SIGWINCH)
            assert b"would pass its signals" in caller.stdout.read()
        target.finish()


def test_a_sleep_keeps_its_argument():
    """An interrupted sleep writes the time that is left over it, and so does a restarted one."""
    with Target(SHAPES, "sleeping") as target:
        for _ in range(3):
            target.await_calls(2)
            capture(target.pid)
        target.finish()


def test_a_filter_may_forbid_restart_syscall():
    with Target(SHAPES, "filtered") as target:
        target.await_calls(2)
        assert "unstopped" in [thread["capture"] for thread in capture(target.pid, 5)["threads"]]
        assert "nanosleep" in run(JITLAMP, "stack", target.pid, status=None)
        target.finish()
