"""A step of the demo: finds a leak in a node server, from one heap snapshot."""
import shlex
import time
from pathlib import Path

from demo_steps import PATIENCE_SECONDS, fail, run, short

SOURCE = Path(__file__).resolve().parent / "leak" / "server.js"


def step(*command: str) -> str:
    print(f"$ {shlex.join(command)}", flush=True)
    outcome = run(list(command), patience=PATIENCE_SECONDS)
    if outcome.status:
        fail(2, f"{command[0]} failed:", outcome.output)
    print(outcome.output, end="", flush=True)
    return outcome.output


def show_leak(build: Path, directory: Path) -> None:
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
