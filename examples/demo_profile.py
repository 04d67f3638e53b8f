"""A step of the demo: profiles the toy JIT, and writes a flame graph."""
import shlex
from pathlib import Path

from demo_steps import PATIENCE_SECONDS, fail, run, short


def show_profile(build: Path, directory: Path, source: Path) -> None:
    toy, page = build / "examples" / "toy", short(directory / "flame.html")
    if not toy.exists():
        return
    command = [short(build / "jitlamp"), "profile", "--top", "4", "-o", page, "--", short(toy),
               short(source)]
    print(f"\n== Where the toy's time goes\n\n$ {shlex.join(command)}", flush=True)
    report = run(command, patience=PATIENCE_SECONDS, errors_only=True)
    if report.status or f"{source.name}:" not in report.output:
        fail(1, "the profile lacks the lines of generated code:", report.output)
    print(f"{report.output}\n  For the flame graph, open {page} in a browser.", flush=True)
