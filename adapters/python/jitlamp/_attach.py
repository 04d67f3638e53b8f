"""--pid: has a process that was started without us write its own snapshot.

From 3.14, sys.remote_exec makes another process run a script when its main thread next runs Python
code. The script is _target.py. It answers through a named pipe, and both lie in a private folder.
"""
import os
import select
import shutil
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from . import _heap

POLL_SECONDS = 0.25
POLLS_BEFORE_NOTICE = 8


class Failure(Exception):
    """Why there is no snapshot."""


def write_script(folder: str, path: str, omit_strings: bool) -> str:
    """The source gets globals of its own, so that it leaves no name in the program's."""
    source = Path(__file__).with_name("_target.py").read_text()
    source += f"handle_request({folder!a}, {_heap.__file__!a}, {path!a}, {omit_strings})\n"
    script = Path(folder, "script.py")
    script.write_text(f"exec(compile({source!a}, '<jitlamp --pid>', 'exec'), {{}})\n")
    return str(script)


def hand_over(folder: str, pid: int) -> None:
    """The process has to see the folder at the same path, and to own it."""
    seen = f"/proc/{pid}/root{os.path.realpath(folder)}"
    os.stat(f"/proc/{pid}/root")  # which tells a missing process and a missing permission
    if not os.path.exists(seen) or not os.path.samefile(seen, folder):
        raise Failure(f"process {pid} does not see {os.path.dirname(folder)}. If it is in a "
                      "container, run this there too.")
    status = Path(f"/proc/{pid}/status").read_bytes()
    user = int(status.partition(b"\nUid:")[2].split()[3])
    if user != os.geteuid():
        for path in [*Path(folder).iterdir(), Path(folder)]:
            os.chown(path, user, -1, follow_symlinks=False)


def explain_refusal(pid: int, reason: str) -> str:
    """CPython's words are of use only if it found an interpreter that it understands."""
    if "not enabled" in reason:
        return f"process {pid} is no Python 3.14 that allows this: {reason}"
    program = os.path.basename(os.path.realpath(f"/proc/{pid}/exe"))
    return (f"process {pid} runs {program!r}, which is no Python 3.14 like this one. With another "
            "version, start the program by `python -m jitlamp`.")


def send(script: str, pid: int) -> None:
    try:
        hand_over(os.path.dirname(script), pid)
        getattr(sys, "remote_exec")(pid, script)
    except (FileNotFoundError, ProcessLookupError):
        raise Failure(f"there is no process {pid}") from None
    except PermissionError:
        raise Failure(f"attaching to process {pid} is not permitted. It takes what a debugger "
                      "needs: the same user and kernel.yama.ptrace_scope 0, or root.") from None
    except RuntimeError as error:
        raise Failure(explain_refusal(pid, str(error))) from None


def await_answer(pipe: int, pid: int, tell: Callable[[str], None]) -> str:
    """Returns the process's error, or nothing."""
    polls = 0
    while True:
        is_alive = os.path.exists(f"/proc/{pid}/exe")
        if select.select([pipe], [], [], POLL_SECONDS)[0]:
            return os.read(pipe, select.PIPE_BUF).decode(errors="replace").strip()
        if not is_alive:
            return f"process {pid} has ended"
        polls += 1
        if polls == POLLS_BEFORE_NOTICE:
            tell(f"waiting for process {pid}, which starts when its main thread next runs "
                 "Python code")


def take_snapshot(pid: int, directory: str, omit_strings: bool, tell: Callable[[str], None]) -> str:
    """Returns its path."""
    if not hasattr(sys, "remote_exec"):
        raise Failure("--pid needs Python 3.14, here and in the process. With an older one, "
                      "start the program by `python -m jitlamp`.")
    path = _heap.next_path(os.fsencode(directory), pid)
    folder = tempfile.mkdtemp(prefix="jitlamp-", dir=directory)
    try:
        os.mkfifo(f"{folder}/answer", 0o600)
        pipe = os.open(f"{folder}/answer", os.O_RDWR)  # which does not wait for a writer
        send(write_script(folder, path, omit_strings), pid)
        error = await_answer(pipe, pid, tell)
    except KeyboardInterrupt:
        # The request cannot be taken back, so the script has to stay.
        tell(f"process {pid} will still write {path}")
        sys.exit(130)
    except (Failure, OSError) as failure:
        error = str(failure)
    shutil.rmtree(folder, ignore_errors=True)
    if error:
        raise Failure(error)
    return path
