"""HotSpot's frames: javac against its own stack trace, and the cost against gdb."""
import shutil
import tempfile
from pathlib import Path

from measure import absent, from_conda
from stack_languages import against_gdb, at_random, judged
from tools.frames.java import CALLS, MODES, Jdk
from tools.stack.looks import Target

HEAP = "-Xmx256m"


def judge(label: str, java: Jdk) -> None:
    judged(f"javac on {label}", java.javac(7, HEAP), "java")
    with Target(*java.javac(0, HEAP)) as target:
        at_random(f"javac on {label}", target.pid, "java", "Compile.main")
    with Target(*java.command(*MODES["mixed"], "Calls")) as target:
        at_random(f"a known call graph on {label}", target.pid, "java", "Calls.main", calls=CALLS)


def cost(label: str, java: Jdk) -> None:
    with Target(*java.javac(2000, HEAP)) as target:
        target.read_line()
        against_gdb(f"Every stack of javac on {label}", target.pid, r"Compile\.judged")


def frames(build: Path) -> None:
    debian = shutil.which("javac", path="/usr/lib/jvm/default-java/bin")
    for label, javac in (("Debian's JDK", debian),
                         ("JDK 25", from_conda(build, "openjdk=25", "javac", "BENCH_JAVAC"))):
        print(f"\nJava's frames on {label}")
        if not javac:
            absent(label, "install default-jdk-headless and micromamba, or set BENCH_JAVAC")
            continue
        with tempfile.TemporaryDirectory() as directory:
            java = Jdk(Path(javac).resolve().parents[1], Path(directory))
            judge(label, java)
            cost(label, java)
