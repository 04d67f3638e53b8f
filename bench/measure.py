"""Timing programs, and printing the results."""
import os
import re
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Callable, Iterable, List, Mapping, NamedTuple, Optional, Sequence, TypeVar, Union

ROOT = Path(__file__).resolve().parent.parent
Command = Sequence[Union[str, Path]]
Result = TypeVar("Result")
MOST_KEPT = 1 << 20  # bytes of output: a child's peak memory counts this process's at the fork


class Failed(Exception):
    """A run did not do its work, so its time means nothing."""


class Run(NamedTuple):
    wall: float
    cpu: float
    peak_bytes: int  # of the largest process
    output: str


def measure(command: Command, expect: Iterable[str] = (), env: Optional[Mapping[str, str]] = None,
            source: Optional[Path] = None, errors: Optional[int] = None) -> Run:
    """Each of `expect` is a pattern that the output must have. `errors` is a descriptor."""
    with tempfile.TemporaryFile() as output, open(source or os.devnull, "rb") as stdin:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdin=stdin, stdout=output, stderr=errors or output,
                                   env={**os.environ, "DEBUGINFOD_URLS": "", **(env or {})})
        _, process.returncode, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - start
        output.seek(0)
        text = output.read(MOST_KEPT).decode(errors="replace")
    for pattern in expect:
        if not re.search(pattern, text):
            raise Failed(f"{pattern} is not in the output of {command}:\n{text[:4000]}")
    return Run(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024, text)


def within(seconds: float, run: Callable[[Command], Run]) -> Optional[Run]:
    """None if it takes longer. `run` is given the words to put before each command."""
    started = time.perf_counter()
    try:
        return run(["timeout", "--signal=KILL", f"{seconds:f}"])
    except Failed:
        if time.perf_counter() - started < seconds:
            raise
        return None


def best_of(count: int, run: Callable[[], Run]) -> Run:
    return min(run() for _ in range(count))


def in_turn(count: int, *sides: Callable[[], Result]) -> List[List[Result]]:
    """Each side's runs. They take turns, so that a slow spell of the machine falls on all."""
    return [list(runs) for runs in zip(*([side() for side in sides] for _ in range(count)))]


def best_in_turn(count: int, *sides: Callable[[], Run]) -> List[Run]:
    return [min(runs) for runs in in_turn(count, *sides)]


def heading(title: str) -> None:
    print(f"\n{title}\n  {'':44}{'wall':>10}{'CPU':>10}{'peak':>10}", flush=True)


def row(label: str, run: Run, note: str = "") -> None:
    digits = 2 if run.wall >= 0.2 else 4
    print(f"  {label:44}{run.wall:8.{digits}f} s{run.cpu:8.{digits}f} s"
          f"{run.peak_bytes / 1e6:7.0f} MB  {note}", flush=True)


def verdict(figure: str, target: str, is_met: bool) -> str:
    return f"{figure}; target {target}: {'met' if is_met else 'MISSED'}"


def ratio(value: float, meaning: str, target: Optional[float]) -> str:
    figure = f"{value:.{0 if value >= 100 else 2}f}x {meaning}"
    return verdict(figure, f"{target:g}x", value >= target) if target else figure


def absent(what: str, how: str) -> None:
    print(f"  {what} is absent: {how}", flush=True)


def from_conda(build: Path, package: str, program: str, variable: str) -> Optional[str]:
    """A program that Debian 12 lacks: the one that `variable` names, or else conda-forge's."""
    if os.environ.get(variable):
        return os.environ[variable]
    found = subprocess.run([ROOT / "scripts" / "conda-prefix", build, *package.split()],
                           stdout=subprocess.PIPE, text=True, check=False)
    return None if found.returncode else str(Path(found.stdout.strip(), "bin", program))


def version_of(program: str) -> str:
    found = re.search(r"\d+\.\d+", measure([program, "--version"]).output)
    return found.group() if found else "?"


def describe_machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return f"{os.cpu_count()} cores, {model.group(1) if model else os.uname().machine}"
