"""The system calls that the library makes, and the clock that it trusts."""
import collections
import os
import re
import signal
import time

import pytest

from support import ROOT, run
from tracing.drive import HERE, MISHAPS, check, compile_to, events
from tracing.scripted import SCRIPTED_HOST, hosting, names_in, run_steps

# What the test's host and libc need for their own threads, forks and input.
OWN_CALLS = {"read", "write", "lseek", "newfstatat", "fstat", "getpid", "exit", "exit_group",
             "clone", "clone3", "wait4", "rseq", "set_robust_list", "rt_sigaction", "brk",
             "getrandom", "mprotect", "madvise"}
WORK = ["tick 5000", "churn 3", "fork 80 exit", "tick 5000"]


def documented(*occasions):
    """Those rows of the manual's table, or all of them."""
    section = (ROOT / "docs/tracing.md").read_text().split("## System calls")[1].split("\n## ")[0]
    rows = dict(re.findall(r"(?m)^\| ([^|]+) \| (.*`.*) \|$", section))
    return {call for occasion in occasions or rows
            for call in re.findall(r"`(\w+)`", rows[occasion])}


def numbers_of(calls):
    """A CPU lacks some of the names."""
    text = run("cc", "-E", "-P", "-include", "sys/syscall.h", "-",
               input=" ".join(f"SYS_{call}" for call in calls))
    return ",".join(re.findall(r"\b\d+\b", text.splitlines()[-1]))


def test_the_documented_calls_are_enough_from_start_to_end(tmp_path):
    command = [SCRIPTED_HOST, numbers_of(documented() | OWN_CALLS)]
    run_steps(tmp_path, *WORK, end="kill", file="%p", command=command)
    for _ in range(2):
        run_steps(tmp_path, *WORK, "snap 0 snap", "close", "tick 20000", command=command, file="%p",
                  stream="s", options="rotate=64K", count="*")
    assert len(list(tmp_path.glob("s.*"))) == 3 and not list(tmp_path.glob(".*"))


def test_a_host_may_forbid_itself_the_calls_of_the_start(tmp_path):
    allowed = documented("Recording", "Switching a site", "Finishing") | OWN_CALLS
    assert "openat" not in allowed
    run_steps(tmp_path, f"confine 0 {numbers_of(allowed)}", *WORK, file="t", stream="s")
    assert names_in(tmp_path) == ["s", "t"]
    assert check(tmp_path / "s") == {"events": 10_000 + 4 * 83}
    assert sum(check(tmp_path / "t").values()) == 10_000 + 4 * 83


def test_the_filter_is_real(tmp_path):
    allowed = numbers_of(documented() - {"fallocate"} | OWN_CALLS)
    run("sh", "-c", 'ulimit -c 0; exec "$@"', "sh", SCRIPTED_HOST, allowed, cwd=tmp_path,
        env={"JITLAMP_TRACE": "*"}, status=-signal.SIGSYS)


def test_a_host_that_does_not_trace_makes_no_call_of_ours(tmp_path):
    """The plug-in has a copy of its own. The other host has empty functions for the library."""
    (tmp_path / "absent.c").write_text(
        "int jitlamp_trace_start_from_env(void) { return 0; } void jitlamp_trace_stop(void) {}\n"
        "int jitlamp_trace_snap(void) { return 0; }\n")
    (tmp_path / "large.c").write_text("char zeros[1 << 20];\n")  # so that both map their .bss
    calls = []
    for flags, library in (([], {}), (["-DJITLAMP_TRACE_OMIT", "absent.c"], {"library": None})):
        flags = [tmp_path / flag if flag.endswith(".c") else flag for flag in [*flags, "large.c"]]
        compile_to(tmp_path / "host", "gcc -D_GNU_SOURCE", HERE / "scripted_host.c", *flags,
                   **library)
        compile_to(tmp_path / "plugin", "gcc -shared -fPIC", HERE / "plugin.c", *flags, **library)
        run("strace", "-f", "-qq", "-o", "log", "./host", cwd=tmp_path,
            input="tick 9\nchurn 2 spin\nfork 2 exit\nplugin 0 ./plugin\nstop\n")
        calls.append(collections.Counter(re.findall(r"(?m)^\d+ +(\w+)\(",
                                                    (tmp_path / "log").read_text())))
    assert calls[0] == calls[1] and calls[0]["exit_group"] == 3


def rate_under(directory, clock_source):
    """Nanoseconds a tick, from the first block of events."""
    (directory / "source").write_text(clock_source + "\n")
    script = ('mount --bind source /sys/devices/system/clocksource/clocksource0/current_clocksource'
              ' && exec "$0"')
    run_steps(directory, "tick 1", "tick 1", "tick 1", file="t", options="files=1",
              command=["/usr/bin/unshare", "--map-root-user", "--mount", "/bin/sh", "-c", script,
                       SCRIPTED_HOST])
    rate = int.from_bytes((directory / "t").read_bytes()[2 * 8192 + 96:][:8], "little")
    return rate % 2 ** 50 / 2 ** 40


if os.uname().machine == "x86_64":
    def test_the_counter_is_used_only_where_it_is_the_kernels_clock(tmp_path):
        assert rate_under(tmp_path, "hpet") == pytest.approx(1, abs=0.05)
        assert rate_under(tmp_path, "tsc") < 0.9


def test_times_hold_across_a_suspend(tmp_path):
    """The monotonic clock stands still, as it does then. The test's own clock brackets the gap."""
    with hosting(tmp_path, file="t", command=["/usr/bin/env", f"LD_PRELOAD={MISHAPS}",
                                              "IS_SUSPENDED=1", SCRIPTED_HOST]) as host:
        times = []
        for _ in range(2):
            times.append(time.monotonic_ns())
            host.do("tick 1")
            times.append(time.monotonic_ns())
            time.sleep(0.1)
        host.end()
    first, second = (event["time"] for event in events(tmp_path / "t"))
    assert 0.99 * (times[2] - times[1]) < second - first < 1.01 * (times[3] - times[0])
