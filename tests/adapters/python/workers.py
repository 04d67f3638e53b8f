"""The Pythons that a program starts answer the signal too. That needs the package installed."""
import re

from adapters.python.snapshots import PROGRAMS, Heap
from support import run


def check_workers(python, directory):
    out = directory / "out, here"
    out.mkdir()
    output = run(python, "-B", "-m", "jitlamp", "-d", out, PROGRAMS / "workers.py", cwd=directory)
    rows = [line.split() for line in re.sub(r"jitlamp: wrote .*\n", "", output).splitlines()]
    assert [row[0] for row in rows] == "spawn forkserver subprocess nested exec".split(), output
    for name, pid, threads in rows:
        path = (directory if name == "nested" else out) / f"python-{pid}-1.heapsnapshot"
        assert Heap(path).frames("running work")[0]["kept"][0].name == name and threads == "2"
    assert len(list(out.iterdir())) == 4
