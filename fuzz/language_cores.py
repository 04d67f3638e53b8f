"""Makes the cores that read_languages.c damages, and an input for each.

Usage: language_cores.py CORES CORPUS, with the tests' folder on PYTHONPATH"""
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from support import JITLAMP
from tools.crash.cores import Command, allow_cores, dumped_in
from tools.frames.java import Jdk
from tools.frames.python import PROGRAMS
from tools.stack.looks import Target

TRIES = 20


def has_frames(core: Path, language: str) -> bool:
    report = json.loads(subprocess.run([JITLAMP, "crash", "--json", core], capture_output=True,
                                       check=False).stdout)
    return any(frame["language"] == language
               for thread in report["threads"] for frame in thread["frames"])


def dump_while_busy(command: Command, language: str, core: Path) -> None:
    """Again, if the program was stopped where it has no frames that can be read."""
    for _ in range(TRIES):
        with tempfile.TemporaryDirectory(dir=core.parent) as directory:
            with Target(*command, cwd=directory, preexec_fn=allow_cores) as target:
                time.sleep(0.5)  # for its compilers
                os.kill(target.pid, signal.SIGABRT)
                target.process.wait()
            dumped_in(Path(directory)).rename(core)
        if has_frames(core, language):
            return
    sys.exit(f"No core of {command} has {language} frames")


def main(cores: Path, corpus: Path) -> None:
    shutil.rmtree(cores, ignore_errors=True)
    cores.mkdir()
    java = Jdk(Path(shutil.which("javac") or "javac").resolve().parent.parent, cores)
    programs = [("python", [sys.executable, PROGRAMS / "calls.py"]),
                ("lua", ["lua5.4", PROGRAMS / "calls.lua"]),
                ("lua", ["luajit", PROGRAMS / "calls.lua"]),
                ("lua", ["luajit", "-joff", PROGRAMS / "calls.lua"]),
                ("javascript", ["node", PROGRAMS / "node/calls.js"]),
                ("javascript", ["node", "--no-opt", PROGRAMS / "node/calls.js"]),
                ("java", java.command("Calls")),
                ("java", java.command("-Xint", "Calls"))]
    for number, (language, command) in enumerate(programs):
        dump_while_busy(command, language, cores / f"{number}.core")
        (corpus / str(number)).write_bytes(bytes([number, 0]) + bytes(range(12)))


if __name__ == "__main__":
    main(*(Path(word).resolve() for word in sys.argv[1:]))
