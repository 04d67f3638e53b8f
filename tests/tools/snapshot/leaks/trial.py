"""Tries a verdict of `heap suspects` on the live program that the snapshot came from.

A program serves its requests, writes a snapshot and prints "ready". It then reads the holders of
the first suspect, finds them by reflection and clears them. Last it prints how many bytes that
freed, by its own runtime's count. With no arguments, it lists its programs' names.
"""
import json
import os
import subprocess
from pathlib import Path
from typing import Any, Callable, Dict, List, NamedTuple

HERE = Path(__file__).resolve().parent
Holders = List[Dict[str, Any]]


class Runtime(NamedTuple):
    command: List[str]
    environment: Dict[str, str] = {}
    spell: Callable[[Holders], str] = json.dumps

    def programs(self) -> List[str]:
        return subprocess.check_output(self.command, text=True).split()


class Outcome(NamedTuple):
    suspects: List[Dict[str, Any]]
    freed_size: int

    @property
    def is_true(self) -> bool:
        return bool(self.suspects) and self.freed_size >= 0.8 * self.suspects[0]["retained_size"]


def node(modules: str = "") -> Runtime:
    return Runtime(["node", "--expose-gc", str(HERE / "leaks.js")], {"NODE_PATH": modules})


def python(program: str, package: Path) -> Runtime:
    return Runtime([program, "-B", str(HERE / "leaks.py")], {"PYTHONPATH": str(package)})


def ruby() -> Runtime:
    return Runtime(["ruby", str(HERE / "leaks.rb")])


def spell_for_java(holders: Holders) -> str:
    """Java has no JSON. A holder that no class leads to is left out, and so is not cleared."""
    lines = []
    for holder in holders:
        is_field = holder["clear"] == "field"
        ids = [step["id"] for step in holder["path"]]
        steps = holder["path"][:ids.index(holder["field_of" if is_field else "object"]["id"]) + 1]
        for at in [at for at, step in enumerate(steps) if step["name"].startswith("class ")][-1:]:
            lines.append(" ".join([steps[at]["name"].split()[1],
                                   *(str(step["edge"]) for step in steps[at + 1:]),
                                   f"={holder['field']}" if is_field else "*"]))
    return "\n".join(lines)


def java(directory: Path) -> Runtime:
    path = f"{directory}:/usr/share/java/guava.jar"
    subprocess.run(["javac", "-cp", path, "-d", directory, HERE / "Leaks.java"], check=True)
    opened = [f"--add-opens=java.base/java.{package}=ALL-UNNAMED"
              for package in ("lang", "util", "util.concurrent", "util.concurrent.atomic")]
    # Dead objects that are left in place, and threads' spare buffers, would count as used.
    return Runtime(["java", "-XX:+UseSerialGC", "-XX:MarkSweepDeadRatio=0", "-XX:-UseTLAB",
                    *opened, "-cp", path, "Leaks"], spell=spell_for_java)


def run(jitlamp: Path, runtime: Runtime, name: str, mode: str, directory: Path) -> Outcome:
    snapshot = directory / f"{name}-{mode}.hprof"  # Java insists on the ending
    with subprocess.Popen([*runtime.command, name, mode, snapshot], text=True,
                          env={**os.environ, **runtime.environment},
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as program:
        if not program.stdout or program.stdout.readline() != "ready\n":
            raise RuntimeError(f"{name} wrote no snapshot")
        suspects = json.loads(subprocess.check_output(
            [jitlamp, "heap", "suspects", "--json", snapshot]))["suspects"]
        holders = suspects[0]["holders"] if suspects and mode == "leaky" else []
        freed, _ = program.communicate(runtime.spell(holders))
    return Outcome(suspects, int(freed or 0))
