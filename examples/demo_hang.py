"""Two steps of the demo, on programs that hang: finds the deadlock in one, and the JavaScript line
at which the other is stuck."""
import shlex
import subprocess
import time
from pathlib import Path

from demo_steps import PATIENCE_SECONDS, fail, run, short


def wait_until_it_hangs(process: int) -> None:
    """Until every thread has been asleep at two glances."""
    def is_asleep() -> bool:
        return all(state.read_text().rpartition(") ")[2].startswith("S")
                   for state in Path(f"/proc/{process}/task").glob("*/stat"))

    for _ in range(PATIENCE_SECONDS * 20):
        was_asleep = is_asleep()
        time.sleep(0.05)
        if was_asleep and is_asleep():
            return


def show_hang(build: Path) -> None:
    bank = short(build / "examples" / "bank")
    print(f"\n== A program that hangs, and why\n\n$ {shlex.quote(bank)} &", flush=True)
    with subprocess.Popen([bank], stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout
            print(process.stdout.readline(), end="")
            wait_until_it_hangs(process.pid)
            command = [short(build / "jitlamp"), "stack", str(process.pid)]
            print(f"$ {shlex.join(command)}", flush=True)
            report = run(command, patience=PATIENCE_SECONDS)
        finally:
            process.kill()
    if report.status != 1 or "deadlock" not in report.output.lower():
        fail(1, "the report does not find the deadlock:", report.output)
    print(f"{report.output}\n  reported in {report.seconds:.2f} s, with no debugger", flush=True)


def show_stuck_node(build: Path) -> None:
    source = short(Path(__file__).with_name("hang") / "routes.js")
    print(f"\n== Where unmodified node is stuck\n\n$ node {shlex.quote(source)} &", flush=True)
    with subprocess.Popen(["node", source], stdout=subprocess.PIPE, text=True) as process:
        command = [short(build / "jitlamp"), "stack", str(process.pid)]
        try:
            assert process.stdout
            print(process.stdout.readline(), f"$ {shlex.join(command)}", sep="", flush=True)
            # It may be some time yet before node has entered the loop.
            for _ in range(PATIENCE_SECONDS):
                time.sleep(0.2)
                report = run(command, patience=PATIENCE_SECONDS)
                if "resolvePath" in report.output:
                    break
            else:
                fail(1, "the report does not show the loop:", report.output)
        finally:
            process.kill()
    heading, first_thread, *_ = report.output.split("\n\n")
    print(f"{heading}\n\n{first_thread}\n  (and node's own threads)\n\n"
          f"  reported in {report.seconds:.2f} s, with no flag and no restart", flush=True)
