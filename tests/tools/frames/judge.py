"""Judging a runtime's frames, for the tests and the benchmark.

A program that judges itself prints "ready". At each stop, a function named `judged` then prints its
callers as one line of JSON, [[function, file, line], ...] from the innermost, and reads a line.
"""
import json
from collections import Counter

from tools.stack.looks import Target, look


def frames_in(thread, language):
    return [(frame["function"], frame["file"], frame["line"]) for frame in thread["frames"]
            if frame["language"] == language]


def merged(thread):
    """Each frame's language and function."""
    return [(frame["language"], frame["function"]) for frame in thread["frames"]]


def is_in_order(wanted, found):
    rest = iter(found)
    return all(each in rest for each in wanted)


def callers_of_judge(report, language):
    for thread in report["threads"]:
        frames = frames_in(thread, language)
        for index, (function, _, _) in enumerate(frames):
            if function and function.endswith("judged"):
                return frames[index + 1:]
    return None


def judged_stops(command, language, count, **options):
    """Yields the runtime's own trace and ours, at each stop."""
    with Target(*command, **options) as target:
        for _ in range(count):
            own = [tuple(frame) for frame in json.loads(target.read_line())]
            yield own, callers_of_judge(look(target.pid, status=None), language)
            print(file=target.process.stdin, flush=True)


def random_stops(pid, language, entry, count, calls=None):
    """Looks at a busy process. `entry` is the program's outermost function, and `calls` has the
    functions that each may call. Returns a Counter of "whole" and "cut short", and the calls that
    were shown and cannot happen."""
    outcomes, impossible = Counter(), set()
    for _ in range(count):
        stacks = [(thread, [frame[0] for frame in frames_in(thread, language)])
                  for thread in look(pid, status=None)["threads"]]
        outcomes["whole" if any(entry in functions and not thread["stopped"]
                                for thread, functions in stacks) else "cut short"] += 1
        for _, functions in stacks:
            impossible |= {(caller, callee) for callee, caller in zip(functions, functions[1:])
                           if calls and caller in calls and callee and callee not in calls[caller]}
    return outcomes, impossible
