"""Making cores, and the frames that gdb finds in them. The benchmark uses this too."""
import json
import os
import re
import resource
import subprocess
from pathlib import Path
from typing import Any, Dict, List, Mapping, NamedTuple, Optional, Sequence, Union

Command = Sequence[Union[str, Path]]
GDB = [os.environ.get("JITLAMP_GDB") or "gdb", "-nx", "-batch"]
ENVIRONMENT = {"DEBUGINFOD_URLS": "", "LLVM_DISABLE_SYMBOLIZATION": "1", "LC_ALL": "C.UTF-8"}

# gdb also shows calls that were jumps, from the debug info. They are not on the stack.
LIST_FRAMES = """python
import json
stacks = {}
for thread in gdb.selected_inferior().threads():
    thread.switch()
    stacks[thread.ptid[1]] = rows = []
    frame = gdb.newest_frame()
    while frame:
        place = frame.find_sal()
        has_line = place.symtab and place.line and frame.type() != gdb.SIGTRAMP_FRAME
        if frame.type() != gdb.TAILCALL_FRAME:
            rows.append([frame.pc(), frame.name(), place.symtab.filename if has_line else None,
                         place.line if has_line else None])
        frame = frame.older()
print("STACKS", json.dumps(stacks))
"""


class NoCore(Exception):
    pass


class Frame(NamedTuple):
    address: int
    function: Optional[str]
    file: Optional[str]
    line: Optional[int]


def allow_cores() -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (resource.getrlimit(resource.RLIMIT_CORE)[1],) * 2)


def forbid_cores() -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def run_to_death(command: Command, directory: Path, env: Optional[Mapping[str, str]] = None,
                 is_dumped: bool = True) -> str:
    directory.mkdir(parents=True, exist_ok=True)
    result = subprocess.run(
        command, cwd=directory, env={**os.environ, **ENVIRONMENT, **(env or {})}, timeout=300,
        preexec_fn=allow_cores if is_dumped else forbid_cores, stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8", errors="replace")
    return f"{result.stdout}\nIt ended with status {result.returncode}."


def dumped_in(directory: Path, output: str = "") -> Path:
    pattern = Path("/proc/sys/kernel/core_pattern").read_text().strip()
    is_local = "/" not in pattern and not pattern.startswith(("|", "@"))
    found = list(directory.glob(re.sub(r"(%.)+|$", "*", pattern).replace("**", "*"))) \
        if is_local else []
    if not found:
        raise NoCore(
            f"The kernel left no core in {directory}. That needs a plain file name in "
            f"kernel.core_pattern, which is {pattern!r}, and a hard `ulimit -c` of unlimited (-1), "
            f"which is {resource.getrlimit(resource.RLIMIT_CORE)[1]}.\n{output}")
    return max(found, key=lambda path: path.stat().st_size)


def kernel_core(command: Command, directory: Path, env: Optional[Mapping[str, str]] = None) -> Path:
    return dumped_in(directory, run_to_death(command, directory, env))


def gdb_core(command: Command, directory: Path, env: Optional[Mapping[str, str]] = None) -> Path:
    """What gcore writes, at the signal."""
    output = run_to_death([*GDB, "-ex", "run", "-ex", "gcore gdb.core", "--args", *command],
                          directory, env, is_dumped=False)
    if not (directory / "gdb.core").exists():
        raise NoCore(f"gdb wrote no core:\n{output}")
    return directory / "gdb.core"


def frames_by_gdb(program: Path, core: Path) -> Dict[int, List[Frame]]:
    script = core.parent / "frames.gdb"
    script.write_text(f"set backtrace past-main on\n{LIST_FRAMES}end\n")
    output = run_to_death([*GDB, "-x", script, program, core], core.parent, is_dumped=False)
    found = re.search(r"(?m)^STACKS (.*)", output)
    assert found, output
    return {int(thread): [Frame(*row) for row in rows]
            for thread, rows in json.loads(found[1]).items()}


def differences(report: Any, judged: Dict[int, List[Frame]]) -> List[str]:
    """A library's functions have aliases, so there the names may differ."""
    def brief(frame: Frame, is_named: bool) -> Frame:
        name = re.sub(r"\.(cold|isra|part|constprop).*", "", frame.function or "")
        return Frame(frame.address, name if is_named else None,
                     Path(frame.file).name if frame.file and frame.line else None, frame.line)

    found = [] if {thread["id"] for thread in report["threads"]} == set(judged) else ["the threads"]
    for thread in report["threads"]:
        theirs = judged.get(thread["id"], [])
        if len(theirs) != thread["frame_count"]:
            found.append(f"{thread['frame_count']} frames, and gdb has {theirs}")
        for frame, other in zip(thread["frames"], theirs):
            ours = Frame(int(frame["address"], 16), frame["function"], frame["file"], frame["line"])
            is_named = ".so" not in Path(frame["module"] or "").name and frame["module"] != "[vdso]"
            if brief(ours, is_named) != brief(other, is_named):
                found.append(f"{ours}, and gdb has {other}")
    return found
