"""node's frames: the TypeScript compiler against Error.stack, and the cost against gdb."""
import shutil
import subprocess
import tempfile
from pathlib import Path

from measure import Command, absent, from_conda, version_of
from stack_languages import against_gdb, at_random, judged
from tools.frames.node import CALLS, PROGRAMS
from tools.generated.running import let_run
from tools.stack.looks import Target


def install_typescript(directory: Path) -> Path:
    shutil.copy(PROGRAMS / "package.json", directory)
    subprocess.run(["npm", "install", "--ignore-scripts", "--no-audit", "--no-fund", "--silent"],
                   cwd=directory, check=True)
    return directory / "node_modules/typescript"


def measure_node(node: str, typescript: Path) -> None:
    name = f"node {version_of(node)}"
    compiler: Command = [node, PROGRAMS / "compile.js", typescript]
    print(f"\nThe frames of {name}")
    judged("the TypeScript compiler", [*compiler, "judge"], "javascript")
    with Target(node, PROGRAMS / "calls.js") as target:
        at_random("a known call graph", target.pid, "javascript", "main", calls=CALLS)
    with Target(*compiler) as target:
        let_run(target.pid)
        at_random("the TypeScript compiler", target.pid, "javascript", "main")
        against_gdb(f"Every stack of {name}, in the TypeScript compiler", target.pid,
                    r"compile\.js:\d+")


def frames(build: Path) -> None:
    with tempfile.TemporaryDirectory() as directory:
        typescript = install_typescript(Path(directory))
        measure_node("node", typescript)
        current = from_conda(build, "nodejs=26", "node", "BENCH_NODE")
        if current:
            measure_node(current, typescript)
        else:
            absent("node 26", "install micromamba, or name one in BENCH_NODE")
