"""What any version of pprof must find in a profile."""
import re

from support import run
from tools.profile.replays import (MS, ODD_NAME, ODD_NAME_SHOWN, Frame, Sample, own_and_total,
                                   tangle, write)


def assert_pprof_agrees(pprof, directory):
    path = directory / "p.pb.gz"

    def ask(*options):
        return run(*pprof, *options, path, env={"HOME": str(directory)})

    def top(*options):
        output = ask("-top", "-unit=ms", "-nodefraction=0", *options)
        return {name: (int(own) * MS, int(total) * MS) for own, total, name in re.findall(
            r"(?m)^ *(\d+)(?:ms)? +\S+% +\S+% +(\d+)ms +\S+%  (.*)", output)}

    samples = tangle(4, 5000)  # enough to be compressed in several parts
    write(path, samples)
    assert top() == own_and_total(samples, lambda frame: frame.function)
    assert top("-lines") == own_and_total(
        samples, lambda frame: f"{frame.function} app.c:{frame.line}")
    assert top("-tagfocus=thread=worker1") == own_and_total(
        samples[1::3], lambda frame: frame.function)
    assert re.match(r"File: app\nType: samples\n(?s:.*) of 5000 total",
                    ask("-top", "-sample_index=samples"))

    stack = [Frame("<module>", "a.py", language="python"), "vector<int>::at(long)", ODD_NAME]
    write(path, [Sample(stack, stop="it is damaged")], "--wall", "--rate", 100)
    assert set(top()) == {"[cut short]", "<module>", "vector<int>::at(long)", ODD_NAME_SHOWN}
    raw = ask("-raw")
    assert raw.startswith("PeriodType: wall nanoseconds\nPeriod: 10000000\n")
    assert "cut_short:[it is damaged]" in raw and "thread_id:[7" in raw

    write(path, [])
    assert top() == {}
