"""Switching the sites of a busy host on and off from outside, many times over."""
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from measure import verdict

ROUNDS = 1000
TESTS = Path(__file__).resolve().parent.parent / "tests"
# The tests' own driver, which checks each round's trace, and the host after it.
SCRIPT = """import sys
from tracing.attach import switch_a_busy_server
print(switch_a_busy_server(sys.argv[1], int(sys.argv[2])))"""


def rounds(build: Path) -> None:
    print(f"\n{ROUNDS:,} rounds of switching from outside, under eight busy threads that allocate, "
          "fork and take signals")
    with tempfile.TemporaryDirectory() as directory:
        result = subprocess.run(
            [sys.executable, "-B", "-c", SCRIPT, f"{directory}/round.trace", str(ROUNDS)],
            env={**os.environ, "JITLAMP_BUILD": str(build), "PYTHONPATH": str(TESTS)},
            stdout=subprocess.PIPE, text=True, check=False)
    is_met = result.returncode == 0
    figure = f"{int(result.stdout):,} events checked" if is_met else "a round failed"
    print("  " + verdict(figure, "no fault, no hang and no unbalanced span", is_met))
