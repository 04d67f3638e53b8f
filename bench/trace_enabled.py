"""Enabled events, and printing them, beside LTTng and babeltrace2."""
import os
import re
import shutil
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from typing import Callable, Dict, Iterator, List

from measure import Failed, Run, absent, best_in_turn, heading, measure, ratio, row, verdict
from trace_costs import COMPILERS, driver

EVENTS = 10_000_000
ROUNDS = 5
Lttng = Callable[..., None]


@contextmanager
def daemon(home: Path) -> Iterator[Lttng]:
    """A session daemon of this run's own. Root's would be the system's, so it is nobody's."""
    home.chmod(0o777)
    user = "nobody" if os.geteuid() == 0 else None
    environment = {**os.environ, "LTTNG_HOME": str(home), "HOME": str(home)}

    def start(*command: object) -> "subprocess.Popen[bytes]":
        return subprocess.Popen([str(part) for part in command], env=environment, cwd=home,
                                stdout=subprocess.DEVNULL, user=user)

    def lttng(*arguments: object) -> None:
        if start("lttng", "--no-sessiond", *arguments).wait():
            raise Failed(f"lttng {arguments} failed")

    process = start("lttng-sessiond", "--no-kernel", "--quiet")
    try:
        for _ in range(100):
            if (home / ".lttng" / "lttng-sessiond.pid").exists():
                break
            time.sleep(0.1)
        time.sleep(0.5)
        yield lttng
    finally:
        process.terminate()
        process.wait()


def lttng_program(build: Path, compiler: str, home: Path) -> List[str]:
    program = shutil.copy(driver(build, compiler, "LTTNG"), home)
    as_nobody = ["setpriv", "--reuid=nobody"] if os.geteuid() == 0 else []
    return [*as_nobody, "env", f"LTTNG_HOME={home}", "LTTNG_UST_ALLOW_BLOCKING=1", program]


def nanoseconds(run: Run) -> float:
    return float(re.findall(r"([\d.]+) ns", run.output)[0])


def time_events(build: Path, compiler: str, home: Path, lttng: Lttng) -> None:
    """Both write to rings that overwrite their oldest events."""
    lttng("create", compiler, "--snapshot", f"--output={home}/snapshots")
    lttng("enable-event", "--userspace", "bench:event")
    lttng("start")
    sides = {"LTTng": lttng_program(build, compiler, home), "jitlamp": [
        str(build / "jitlamp"), "trace", "record", "-e", "bench:event", "-o", f"{home}/ring.trace",
        str(driver(build, compiler, "LATCHED"))]}
    best: Dict[str, float] = {}
    for _ in range(ROUNDS):
        for name, command in sides.items():
            for threads in "12":
                taken = nanoseconds(measure([*command, "threads", str(EVENTS), threads]))
                best[name + threads] = min(taken, best.get(name + threads, taken))
    lttng("snapshot", "record")
    lttng("destroy")
    measure(["babeltrace2", home / "snapshots"], expect=["bench:event"])
    measure([build / "jitlamp", "trace", "check", home / "ring.trace"], expect=["OK"])
    shutil.rmtree(home / "snapshots")
    for name in sides:
        print(f"  {compiler:9} {name:8} {best[name + '1']:6.1f} ns on one thread,"
              f"{best[name + '2']:6.1f} ns on each of two")
    print("  " + ratio(best["LTTng1"] / best["jitlamp1"], "cheaper", 8))
    slowdown = best["jitlamp2"] / best["jitlamp1"]
    print("  " + verdict(f"{slowdown:.2f}x the time on two threads", "1.0x",
                         round(slowdown, 1) <= 1))


def time_printing(build: Path, home: Path, lttng: Lttng) -> None:
    lttng("create", "whole", f"--output={home}/whole")
    lttng("enable-channel", "--userspace", "--blocking-timeout=inf", "all")
    lttng("enable-event", "--userspace", "--channel=all", "bench:event")
    lttng("start")
    arguments = ["threads", str(EVENTS // 2), "2"]
    measure([*lttng_program(build, "gcc", home), *arguments])
    lttng("destroy")
    for name, count in (("whole", EVENTS), ("tenth", EVENTS // 10)):
        measure([build / "jitlamp", "trace", "record", "--stream", "-o", home / f"{name}.trace",
                 driver(build, "gcc", "LATCHED"), "threads", str(count // 2), "2"])

    def printing(count: int, *command: object) -> Callable[[], Run]:
        return lambda: measure(["sh", "-c", '"$@" | wc -l', "sh", *map(str, command)],
                               expect=[rf"\A{count}\n"])

    heading(f"Printing {EVENTS:,} events of two threads")
    theirs, ours, tenth = best_in_turn(
        2, printing(EVENTS, "babeltrace2", home / "whole"),
        printing(EVENTS, build / "jitlamp", "trace", "print", home / "whole.trace"),
        printing(EVENTS // 10, build / "jitlamp", "trace", "print", home / "tenth.trace"))
    row("babeltrace2", theirs)
    row("jitlamp trace print", ours, ratio(theirs.wall / ours.wall, "sooner", 3))
    row("the same, with a tenth of the events", tenth)


def enabled(build: Path) -> None:
    print(f"\nAn enabled event of two integers: the best of {ROUNDS} runs of {EVENTS:,}")
    if not shutil.which("lttng-sessiond"):
        absent("LTTng", "install lttng-tools and liblttng-ust-dev")
        return
    with tempfile.TemporaryDirectory() as name, daemon(Path(name)) as lttng:
        for compiler in COMPILERS:
            time_events(build, compiler, Path(name), lttng)
        time_printing(build, Path(name), lttng)
