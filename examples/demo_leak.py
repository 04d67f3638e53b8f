"""The demo's last step: finds a leak in a node server, from one heap snapshot."""
import shlex
import subprocess
import time
from pathlib import Path
from typing import Callable, NoReturn

SOURCE = Path(__file__).resolve().parent / "leak" / "server.js"
PATIENCE_SECONDS = 120


def show_leak(build: Path, directory: Path, short: Callable[[Path], str],
              fail: Callable[[int, str, str], NoReturn]) -> None:
    """`short` words a path, and `fail` ends the demo with a status, a message and some output."""
    def step(*command: str) -> str:
        print(f"$ {shlex.join(command)}", flush=True)
        try:
            result = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                                    stderr=subprocess.STDOUT, encoding="utf-8", errors="replace",
                                    timeout=PATIENCE_SECONDS)
        except OSError as error:
            fail(2, f"cannot run {command[0]}: {error.strerror}. `make demo` sets everything up.",
                 "")
        except subprocess.TimeoutExpired:
            fail(1, f"{command[0]} has not ended in {PATIENCE_SECONDS} s.", "")
        if result.returncode:
            fail(2, f"{command[0]} failed:", result.stdout)
        print(result.stdout, end="", flush=True)
        return result.stdout

    print(f"\n== A leak in unmodified node: {short(SOURCE)}\n")
    snapshot, jitlamp = directory / "server.heapsnapshot", short(build / "jitlamp")
    snapshot.unlink(missing_ok=True)
    step("node", short(SOURCE), short(snapshot))
    start = time.perf_counter()
    suspects = step(jitlamp, "heap", "suspects", short(snapshot))
    seconds = time.perf_counter() - start
    if not suspects.startswith("Suspect 1"):
        fail(1, f"{short(SOURCE)} no longer leaks enough to be suspected.", "")
    megabytes = snapshot.stat().st_size / 1e6
    print(f"\n  found in {seconds:.2f} s, in a snapshot of {megabytes:.1f} MB\n")
    step(jitlamp, "heap", "report", short(snapshot))
