"""What the steps of the demo share: running a program, wording a path, and giving up."""
import os
import shlex
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

ENVIRONMENT = {
    **os.environ,
    "DEBUGINFOD_URLS": "",  # or gdb's time could be the network's
    "LLVM_DISABLE_SYMBOLIZATION": "1",  # or lli spends a second on its own crash report
    "LC_ALL": "C.UTF-8",
}
PATIENCE_SECONDS = 120


@dataclass
class Outcome:
    status: int
    output: str
    seconds: float


def fail(status: int, message: str, output: str = "") -> NoReturn:
    print(f"\ndemo: {message}\n{output}".rstrip(), file=sys.stderr)
    sys.exit(status)


def short(path: Path) -> str:
    """A path as a user would type it here. It has a slash, so no command is sought on PATH."""
    path = path.resolve()
    if not path.is_relative_to(Path.cwd()):
        return str(path)
    relative = path.relative_to(Path.cwd())
    return str(relative) if len(relative.parts) > 1 else f"./{relative}"


def run(command: list[str], *, directory: Path | None = None, patience: int | None = None,
        errors_only: bool = False, **variables: str) -> Outcome:
    start = time.perf_counter()
    try:
        result = subprocess.run(
            command, cwd=directory, env={**ENVIRONMENT, **variables}, timeout=patience,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL if errors_only else subprocess.PIPE,
            stderr=subprocess.PIPE if errors_only else subprocess.STDOUT,
            encoding="utf-8", errors="replace")
    except OSError as error:
        fail(2, f"cannot run {command[0]}: {error.strerror}. `make demo` sets everything up.")
    except subprocess.TimeoutExpired:
        fail(1, f"this is still running after {patience} s. Does it loop?", shlex.join(command))
    output = result.stderr if errors_only else result.stdout
    return Outcome(result.returncode, output, time.perf_counter() - start)
