"""Sampling changes nothing that a program does."""
import os
import shutil
import signal
import subprocess
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from support import JITLAMP, run
from tools.profile.samples import MANNERS, WORK, Profiler, await_samples, profile
from tools.stack.load import SERVERS, ask
from tools.stack.looks import (ORDINARY, RACES, RACING, SHAPES, Target, is_traced, status_of,
                               statuses_of, wait_until)

FAST = ("--rate", 2000)
CLOCKS = [(), ("--wall",)]


@pytest.mark.parametrize("clock", CLOCKS)
def test_waits_are_not_woken(clock):
    assert profile(*FAST, *clock, "--", MANNERS, "timers").report["samples"]


@pytest.mark.parametrize("clock", CLOCKS)
def test_no_call_is_cut_short_and_no_signal_is_lost(clock):
    with Target(RACING, *RACES) as target:
        assert profile(*FAST, *clock, "--duration", 1, "-p", target.pid).report["samples"]
        target.finish()


def test_a_server_gives_the_same_answers():
    is_over = threading.Event()
    with Target(*SERVERS["strict"]) as target, ThreadPoolExecutor() as pool:
        client = pool.submit(ask, int(target.words[0]), 0, is_over)
        try:
            profile(*FAST, "--duration", 0.5, "-p", target.pid)
        finally:
            is_over.set()
        assert client.result()
        target.finish()


def test_threads_that_exec_while_others_are_held():
    """Two processes do so at once, so that a stop in one could hide an end in the other."""
    profile(*FAST, "--", "sh", "-c", '"$0" exec 15 & "$0" exec 15 && wait $!', SHAPES)


def test_a_setuid_child_gets_its_privileges():
    """Only root can give the file to another user. Any other still sees the exec repeated."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        jitlamp, manners = (shutil.copy(path, folder) for path in (JITLAMP, MANNERS))
        privileged = shutil.copy(MANNERS, Path(folder, "privileged"))
        if not os.geteuid():
            os.chown(privileged, 65533, 65533)
        os.chmod(privileged, 0o4755)
        found = profile(*FAST, "--", manners, "setuid", privileged, before=ORDINARY,
                        program=jitlamp)
    assert found.report["samples"]


def test_a_helper_can_trace_its_parent():
    profile(*FAST, "--", MANNERS, "helper")


def test_leak_sanitizer_finds_its_leak(tmp_path):
    run("gcc", "-fsanitize=leak", "-x", "c", "-o", tmp_path / "leaking", "-", input="""
        void *malloc(unsigned long), *volatile kept;
        int main(void) { for (int at = 0; at < 100000; at++) kept = malloc(8); }""")
    assert "detected memory leaks" in profile("--", tmp_path / "leaking", status=23).output


def test_the_command_inherits_what_it_would_have():
    def prepare():
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])

    for command in (["grep", "-E", "^(Sig[BI]|NSpgid|NSsid|Umask)", "/proc/self/status"],
                    ["cat", "/proc/self/limits", "/proc/self/timerslack_ns"],
                    ["ls", "/proc/self/fd"]):
        alone = run(*command, preexec_fn=prepare)
        assert profile("--", *command, preexec_fn=prepare).output == alone


def start_endless(*options):
    profiler = Profiler(*FAST, *options, "--", WORK, "endless", stdin=subprocess.PIPE,
                        preexec_fn=os.setpgrp)
    return profiler, int(profiler.process.stderr.readline().split()[1])


@pytest.mark.parametrize("clock", CLOCKS)
def test_job_control(clock):
    def states():
        return {status["State"][0] for status in statuses_of(pid).values()}

    profiler, pid = start_endless(*clock)
    for _ in range(5):
        await_samples(pid, 5)
        os.killpg(profiler.process.pid, signal.SIGTSTP)
        wait_until(lambda: states() == {"T"}, "the command's stop")
        assert os.WIFSTOPPED(os.waitpid(profiler.process.pid, os.WUNTRACED)[1])
        os.killpg(profiler.process.pid, signal.SIGCONT)
    assert profiler.finish().within("in_turns")


def test_a_stopped_profiler_holds_no_thread():
    with Target(WORK, "endless") as target:
        profiler = Profiler(*FAST, "-p", target.pid)
        await_samples(target.pid)
        profiler.process.send_signal(signal.SIGSTOP)
        await_samples(target.pid)
        profiler.process.send_signal(signal.SIGCONT)
        target.finish()
        profiler.finish()


def tracer_of(profiler):
    pid = profiler.process.pid
    return int(wait_until(Path(f"/proc/{pid}/task/{pid}/children").read_text, "the tracer"))


def has_ended(pid):
    try:
        return status_of(pid)["State"][0] in "ZX"
    except (FileNotFoundError, ProcessLookupError):
        return True


def test_killing_the_profiler_harms_no_call():
    with Target(RACING, "write", "send", "epoll") as target:
        for _ in range(3):
            profiler = Profiler(*FAST, "-p", target.pid)
            tracer = tracer_of(profiler)
            wait_until(lambda: is_traced(target.pid), "a stop", pause=0)
            profiler.process.kill()
            profiler.process.communicate()
            wait_until(lambda: has_ended(tracer), "the tracer's end")
        assert not is_traced(target.pid)
        target.finish()


def test_a_command_outlives_a_killed_profiler():
    profiler, pid = start_endless()
    tracer = tracer_of(profiler)
    await_samples(pid)
    profiler.process.kill()
    wait_until(lambda: has_ended(tracer), "the tracer's end")
    assert status_of(pid)["State"][0] == "R" and not is_traced(pid)
    profiler.process.communicate()
    wait_until(lambda: has_ended(pid), "the command's end")


def test_an_orphan_stays_a_descendant_of_the_tracer():
    """Under Yama's scope 1, nothing else may be traced."""
    script = 'exec 3<&0; ("$0" endless <&3 &); echo alone; read word || :'
    profiler = Profiler("--", "sh", "-c", script, WORK, stdin=subprocess.PIPE)
    ready = max(profiler.process.stderr.readline() for _ in range(2))
    keeper = int(status_of(int(ready.split()[1]))["PPid"])
    assert int(status_of(keeper)["PPid"]) == tracer_of(profiler)
    profiler.finish()
