"""Starting a program, stopping it, and looking at it. The benchmark uses this too."""
import contextlib
import json
import os
import signal
import subprocess
import time
from pathlib import Path
from typing import Any, Callable, Iterator, List, Optional, Sequence, Union

Command = Sequence[Union[str, Path]]
PROGRAMS = Path(__file__).with_name("programs")


def wait_until(condition: Callable[[], Any], what: str) -> None:
    for _ in range(60_000):
        if condition():
            return
        time.sleep(0.001)
    raise TimeoutError(what)


def remove_logs(process_id: int) -> None:
    for name in (f"perf-{process_id}.map", f"jit-{process_id}.dump"):
        Path("/tmp", name).unlink(missing_ok=True)


@contextlib.contextmanager
def running(command: Command, directory: Path, says_ready: bool = True,
            **options: Any) -> Iterator["subprocess.Popen[bytes]"]:
    """What it leaves in /tmp goes with it."""
    with subprocess.Popen(command, cwd=directory, stdin=subprocess.PIPE, bufsize=0,
                          stdout=subprocess.PIPE if says_ready else subprocess.DEVNULL,
                          **options) as process:
        try:
            if process.stdout:
                assert b"ready\n" in iter(process.stdout.readline, b""), command
            yield process
        finally:
            process.kill()
            remove_logs(process.pid)


def states(process_id: int) -> List[str]:
    found = []
    for task in Path(f"/proc/{process_id}/task").iterdir():
        with contextlib.suppress(OSError):
            found.append((task / "stat").read_text().rpartition(") ")[2][0])
    return found


def let_run(process_id: int, ticks: int = 2) -> None:
    """Waits until it has had some CPU time, however busy the machine is."""
    def used() -> int:
        fields = Path(f"/proc/{process_id}/stat").read_text().rpartition(") ")[2].split()
        return int(fields[11]) + int(fields[12])

    goal = used() + ticks
    wait_until(lambda: used() >= goal, f"process {process_id} does not run")


def await_stop(process_id: int) -> None:
    wait_until(lambda: set(states(process_id)) == {"T"}, f"process {process_id} did not stop")


@contextlib.contextmanager
def stopped(process_id: int) -> Iterator[None]:
    os.kill(process_id, signal.SIGSTOP)
    try:
        await_stop(process_id)
        yield
    finally:
        os.kill(process_id, signal.SIGCONT)


def report_of(jitlamp: Path, *arguments: Any, status: Optional[int] = None) -> Any:
    result = subprocess.run([str(jitlamp), *map(str, arguments), "--json", "--frames=0",
                             "--runtime-frames"], capture_output=True, timeout=120,
                            env={**os.environ, "DEBUGINFOD_URLS": ""})
    assert result.returncode in ((0, 1) if status is None else (status,)), \
        (result.stderr + result.stdout[-3000:]).decode(errors="replace")
    return json.loads(result.stdout)
