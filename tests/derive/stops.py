"""Whether stacks reach main from stops in code whose frames are derived.

A verifier single-steps the code, and compares the derived frame with the true one at every step.
At random steps it also leaves a core, which `jitlamp crash` has to unwind. The benchmark uses
this too."""
import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any, Iterator, List, NamedTuple, Sequence, Union

from tools.crash import cores

from . import switches


class Count(NamedTuple):
    stops: int = 0
    whole: int = 0
    wrong: int = 0


def total(counts: Sequence[Count]) -> Count:
    return Count(*map(sum, zip(*counts)))


def switch_programs(build: Path, directory: Path, functions: int) -> Iterator[Path]:
    """One program for each way to compile, and one of the JITs' own forms."""
    for number, compiler in enumerate(switches.COMPILERS):
        yield switches.link(build, switches.compiled_assembly(compiler, functions),
                            directory / f"compiled{number}")
    yield switches.link(build, switches.written_assembly(8 * functions), directory / "written")


def count_steps(command: cores.Command) -> Count:
    totals = json.loads(subprocess.check_output(command))
    return Count(totals["steps"], totals["whole_frames"], totals["wrong_frames"])


def frames_in(build: Path, program: Union[str, Path], folder: Path) -> List[Any]:
    core = cores.dumped_in(folder)
    report = subprocess.run([build / "jitlamp", "crash", "--json", program, core],
                            stdout=subprocess.PIPE, env=cores.ENVIRONMENT, check=False)
    frames: List[Any] = json.loads(report.stdout)["threads"][0]["frames"]
    return frames


def count_core(build: Path, program: Union[str, Path], folder: Path) -> Count:
    """The stop's address and its return address are in the folder's name. The verifier is between
    that caller and main. A caller that only the frame pointer gives does not count."""
    truth = [int(part, 16) for part in folder.name.split("-")[2:]]
    frames = frames_in(build, program, folder)
    found = [int(frame["address"], 16) for frame in frames[:2]]
    names = [frame["function"] for frame in frames]
    is_whole = found == truth and "verify" in names and "main" in names[names.index("verify"):] \
        and frames[0]["unwound_by"] != "frame pointer"
    return Count(1, is_whole, found != truth[:len(found)])


def count_cores(build: Path, command: cores.Command, steps_a_core: int) -> Count:
    with tempfile.TemporaryDirectory() as name:
        subprocess.run([*command, str(steps_a_core)], cwd=name, preexec_fn=cores.allow_cores,
                       stdout=subprocess.DEVNULL, check=True)
        return total([Count(), *(count_core(build, command[0], folder)
                                 for folder in Path(name).iterdir())])
