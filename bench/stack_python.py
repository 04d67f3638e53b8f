"""CPython's frames: docutils against its own traceback, and the cost against py-spy and pystack."""
import statistics
import sys
import tempfile
from pathlib import Path
from typing import Callable, Dict

from measure import ROOT, Command, Run, absent, from_conda, heading, in_turn, measure, ratio, row
from stack import least_cpu, running
from stack_languages import PROGRAMS, at_random, judged
from tools.frames.python import CALLS, with_docutils
from tools.stack.looks import Target

PEERS = {"py-spy": ["dump", "--native", "--pid"], "pystack": ["remote", "--native"]}


def frames(build: Path) -> None:
    print("\nPython's frames")
    current = from_conda(build, "python=3.14 python-gil pip setuptools pandas pyarrow-core",
                         "python", "BENCH_PYTHON")
    with tempfile.TemporaryDirectory() as directory:
        env = with_docutils(Path(directory))
        for label, python in (("Debian's", sys.executable), ("3.14", current)):
            if not python:
                absent("Python 3.14", "install micromamba, or name one in BENCH_PYTHON")
                continue
            convert: Command = [python, PROGRAMS / "convert.py"]
            judged(f"docutils on {label}", convert, "python", env=env)
            with Target(*convert, env={**env, "UNJUDGED": "1"}) as target:
                at_random(f"docutils on {label}", target.pid, "python", "<module>")
            with Target(python, PROGRAMS / "calls.py") as target:
                at_random(f"a known call graph on {label}", target.pid, "python", "<module>",
                          calls=CALLS)


def cost(build: Path, threads: int = 50) -> None:
    heading(f"Every stack of Python with {threads} threads, with native frames")
    with running([sys.executable, ROOT / "bench/python_server.py"], threads) as server:
        def looker(*command: str) -> Callable[[], Run]:
            return lambda: measure([*command, server.id],
                                   ["serve_requests", "PyThread_acquire_lock_timed|futex"])

        ours = looker(str(build / "jitlamp"), "stack")
        targets: Dict[str, float] = {"py-spy": 1}
        for name, options in PEERS.items():
            variable = "BENCH_" + name.upper().replace("-", "_")
            program = from_conda(build, name, name, variable)
            if not program:
                absent(name, f"install micromamba, or name it in {variable}")
                continue
            peer = looker(program, *options)
            slow, quick = map(least_cpu, in_turn(5, peer, ours))
            long, short = (statistics.median(pauses) for pauses in in_turn(
                9, lambda: server.pause_during(peer), lambda: server.pause_during(ours)))
            row(f"{name} {options[0]} --native", slow, f"pause {long * 1e3:.1f} ms")
            row("jitlamp stack", quick, ratio(slow.cpu / quick.cpu, "less CPU", targets.get(name)))
            print(f"  {'':76}pause {short * 1e3:.1f} ms, "
                  + ratio(long / short, "shorter", 5 if name in targets else None), flush=True)
