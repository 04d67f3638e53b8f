"""Records a program with perf, and reads the samples back. The benchmark uses it too."""
import re
import subprocess
from pathlib import Path
from typing import List, NamedTuple, Sequence, Union

Words = Sequence[Union[str, Path, int]]


class Frame(NamedTuple):
    address: int
    symbol: str
    file: str


def perf(directory: Path, *arguments: Union[str, Path, int], check: bool = True) -> str:
    """The cache of build ids is kept in the directory, and not in the user's home."""
    result = subprocess.run(["perf", "--buildid-dir", str(directory / "ids"), *map(str, arguments)],
                            cwd=directory, stdin=subprocess.DEVNULL, capture_output=True, text=True,
                            timeout=600)
    if check and result.returncode:
        raise RuntimeError(f"perf {arguments[0]} failed:\n{result.stderr}")
    return result.stdout


def record(directory: Path, command: Words, check: bool = True) -> str:
    """Leaves perf.data, with stacks, and returns what the command printed."""
    return perf(directory, "record", "-qN", "-o", "perf.data", "-k", "mono", "-e", "cpu-clock:u",
                "-F", 1000, "--call-graph", "dwarf", "--", *command, check=check)


def inject(directory: Path) -> None:
    perf(directory, "inject", "--jit", "-i", "perf.data", "-o", "injected.data")
    (directory / "injected.data").replace(directory / "perf.data")


def stacks(directory: Path) -> List[List[Frame]]:
    """Each sample's frames, innermost first. An address is the one in its file."""
    text = perf(directory, "script", "--no-inline", "-F", "ip,sym,dso")
    found = ([Frame(int(address, 16), symbol.strip(), file)
              for address, symbol, file in re.findall(r"(?m)^\s*(\w+) (.*) \((.*)\)$", sample)]
             for sample in text.split("\n\n"))
    return [stack for stack in found if stack]


def is_generated(frame: Frame) -> bool:
    """Whether or not perf has a name for it."""
    return bool(re.search(r"/jitted-|/tmp/perf-|^//anon|^\[unknown\]", frame.file))


def reaches_main(stack: List[Frame]) -> bool:
    return any(frame.symbol == "main" and not is_generated(frame) for frame in stack)
