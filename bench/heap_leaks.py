"""Whether `heap suspects` is right on leaks in real libraries, as the programs measure it."""
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Dict

from measure import ROOT, verdict

sys.path.insert(0, str(ROOT / "tests"))
from tools.snapshot.leaks import trial  # noqa: E402


def runtimes(build: Path, directory: Path) -> Dict[str, trial.Runtime]:
    shutil.copy(trial.HERE / "package.json", directory)
    subprocess.run(["npm", "install", "--ignore-scripts", "--no-audit", "--no-fund", "--silent"],
                   cwd=directory, check=True)
    return {"node": trial.node(str(directory / "node_modules")),
            "Python": trial.python(sys.executable, build / "tests/adapters/python"),
            "Java": trial.java(directory), "Ruby": trial.ruby()}


def describe(leaky: trial.Outcome, healthy: trial.Outcome) -> str:
    words = "ALL-CLEAR"
    if leaky.suspects:
        words = (f"said {leaky.suspects[0]['retained_size'] / 1e6:5.1f} MB, freed "
                 f"{leaky.freed_size / 1e6:5.1f} MB{'' if leaky.is_true else ': FALSE'}")
    return words + ("; ACCUSED without its leak" if healthy.suspects else "")


def verdicts(build: Path) -> None:
    print("\nLeaks in real libraries: the program clears the first suspect's holders")
    count = true = missed = clear = 0
    with tempfile.TemporaryDirectory() as directory:
        for label, runtime in runtimes(build, Path(directory)).items():
            for name in runtime.programs():
                leaky, healthy = (trial.run(build / "jitlamp", runtime, name, mode, Path(directory))
                                  for mode in ("leaky", "healthy"))
                print(f"  {label + ': ' + name:44}{describe(leaky, healthy)}", flush=True)
                count += 1
                true += leaky.is_true
                missed += not leaky.suspects
                clear += not healthy.suspects
    print(" ", verdict(f"first suspect true in {true} of {count}", "90%", true >= 0.9 * count))
    print(" ", verdict(f"{missed} all-clears", "none", not missed))
    print(" ", verdict(f"no suspect without the leak in {clear} of {count}", "90%",
                       clear >= 0.9 * count), flush=True)
