"""How much `jitlamp profile` slows its target.

A machine's speed can change by a tenth from one second to the next, so whole runs with and without
the profiler cannot show a loss of 1%. Here one target runs throughout, and notes when each round of
its work ends. The sampling process is paused and resumed in slices of about 25 ms, and each sampled
slice is compared with the paused slices on either side. Since that counts work done, it includes
every loss: the stops, the wake-ups, the time that the sampler takes on the target's CPU, and cold
caches. This script may take the target's CPU to pause and resume, so that lies between slices."""
import bisect
import json
import os
import random
import signal
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import List, NamedTuple, Sequence, Tuple

from measure import Command, Failed, verdict
from sampling import split_commands
from tools.profile import samples
from tools.stack.looks import status_of

RATE = 99
WARM_UP = 1  # seconds, for the target to compile its hot code
SHORTEST_SLICE, LONGEST_SLICE = 0.02, 0.03  # it is random, so that no periodic noise keeps in step
BATCHES, STUDENT_T = 20, 2.093  # for 95% confidence
Slice = Tuple[int, int]  # its start and its end


class Slowdown(NamedTuple):
    mean: float
    margin: float
    rate: float  # of samples, in the sampled slices


def pause(tracer: int) -> None:
    """Only between ticks, since a tracer that is paused during one could be holding a thread."""
    while True:
        os.kill(tracer, signal.SIGSTOP)
        while not status_of(tracer)["State"].startswith("T"):
            time.sleep(0.0001)
        if samples.is_between_ticks(tracer):
            return
        os.kill(tracer, signal.SIGCONT)
        time.sleep(0.001)


def sleep_for_slice() -> Slice:
    length = random.uniform(SHORTEST_SLICE, LONGEST_SLICE)
    start = time.monotonic_ns()
    time.sleep(length)
    return start, time.monotonic_ns()


def alternate(tracer: int, seconds: float) -> List[Slice]:
    """The first slice and the last are paused."""
    slices = []
    end = time.monotonic() + seconds
    while True:
        pause(tracer)
        slices.append(sleep_for_slice())
        os.kill(tracer, signal.SIGCONT)
        if time.monotonic() > end:
            return slices
        slices.append(sleep_for_slice())


def rounds_done(ends: Sequence[float], moment: int) -> float:
    at = bisect.bisect(ends, moment)
    if not 0 < at < len(ends):
        raise Failed("the target was not at work throughout")
    return at + (moment - ends[at - 1]) / (ends[at] - ends[at - 1])


def compare(ends: Sequence[float], slices: Sequence[Slice]) -> Tuple[float, float]:
    """Neighbouring slices are not independent, so the margin comes from the means of batches."""
    speeds = [(rounds_done(ends, end) - rounds_done(ends, start)) / (end - start)
              for start, end in slices]
    losses = [(before + after) / 2 - sampled
              for before, sampled, after in zip(speeds[::2], speeds[1::2], speeds[2::2])]
    means = [statistics.mean(losses[at * len(losses) // BATCHES:(at + 1) * len(losses) // BATCHES])
             for at in range(BATCHES)]
    sampled = statistics.mean(speeds[1::2])
    return (statistics.mean(losses) / sampled,
            STUDENT_T * statistics.stdev(means) / BATCHES ** 0.5 / sampled)


def measure_slowdown(build: Path, command: Command, seconds: float) -> Slowdown:
    milliseconds = str(round(1000 * (WARM_UP + seconds + 0.5)))
    with tempfile.TemporaryFile() as times, \
            subprocess.Popen([*command, milliseconds, "times"], stdout=times) as target:
        time.sleep(WARM_UP)
        with subprocess.Popen([build / "jitlamp", "profile", "--json", "-p", str(target.pid)],
                              stdout=subprocess.PIPE, env=samples.ENVIRONMENT) as profiler:
            slices = alternate(samples.tracer_of(profiler), seconds)
            profiler.send_signal(signal.SIGINT)
            count = json.loads(profiler.communicate()[0])["samples"]
        target.wait()
        times.seek(0)
        ends = [float(line) for line in times]
    sampled_time = sum(after[0] - before[1] for before, after in zip(slices[::2], slices[2::2]))
    rate = count * 1e9 / sampled_time
    scale = max(1, RATE / rate)  # so that a sampler which falls behind gains nothing
    mean, margin = compare(ends, slices)
    return Slowdown(scale * mean, scale * margin, rate)


def slowdown(build: Path, seconds: float = 13) -> None:
    print(f"\nThe slowdown of a busy target at {RATE} Hz, over {seconds} s, with 95% confidence")
    with split_commands(build) as commands:
        for name, command in commands.items():
            found = measure_slowdown(build, command, seconds)
            figure = f"{found.mean:.1%} +- {found.margin:.1%}"
            print(f"  {name:12}{found.rate:4.0f} samples a second    "
                  f"{verdict(figure, '2%', found.mean <= 0.02)}", flush=True)
