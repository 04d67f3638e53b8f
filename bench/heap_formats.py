"""`jitlamp heap` on Java's and Ruby's dumps, against VisualVM's heap library."""
import json
import shutil
import subprocess
import tempfile
from functools import partial
from pathlib import Path
from typing import Tuple

from heap_analyse import TESTS, heap
from measure import Failed, Run, absent, best_in_turn, heading, measure, ratio, row, verdict

VISUALVM = Path("/usr/share/visualvm/visualvm/modules/org-graalvm-visualvm-lib-jfluid-heap.jar")
SOURCES = TESTS / "tools/snapshot"
JAVA_ORDERS = 833_000  # each is six objects, with its entry in the map
RUBY_ORDERS = 330_000  # each is three


def dump_java(classes: Path, orders: int, path: Path) -> None:
    with subprocess.Popen(["java", "-Xmx2g", "-cp", str(classes), "Shop", str(orders)],
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as jvm:
        if not jvm.stdout or jvm.stdout.readline() != "ready\n":
            raise Failed("the Java program did not start")
        measure(["jcmd", str(jvm.pid), "GC.heap_dump", path], ["Heap dump file created"])
    subprocess.run(["sync", path], check=True)


def share_of_file(run: Run, path: Path) -> str:
    share = run.peak_bytes / path.stat().st_size
    return verdict(f"{share:.2f}x the file", "under 1.5x", share < 1.5)


def largest_map(top: Run) -> Tuple[int, int]:
    """The id and the retained size of the map of orders."""
    found = next(each for each in json.loads(top.output)["objects"]
                 if each["class"] == "java.util.HashMap")
    return found["id"], found["retained_size"]


def against_visualvm(build: Path, orders: int = JAVA_ORDERS) -> None:
    if not VISUALVM.exists() or not shutil.which("javac"):
        absent("VisualVM", "scripts/ensure-packages bench")
        return
    with tempfile.TemporaryDirectory(dir=build) as name:
        directory, path = Path(name), Path(name, "shop.hprof")
        measure(["javac", "-cp", VISUALVM, "-d", directory, *SOURCES.glob("java/*.java")])
        dump_java(directory, orders, path)
        summary, top = best_in_turn(3, *(
            partial(measure, heap(build, command, path, "--json"))
            for command in ("summary", "top")))
        heading(f"Retained sizes of a Java heap of {json.loads(summary.output)['nodes']:,} "
                f"objects, in a file of {path.stat().st_size / 1e6:.0f} MB")
        address, retained = largest_map(top)
        of_orders = next(each["retained_size"] for each in json.loads(summary.output)["classes"]
                         if each["name"] == "Shop$Order")
        for question, argument, expected, command, ours in (
                ("the largest objects", "20", rf"(?m)^{address} \d+ {retained} ", "top", top),
                ("each class", "classes", rf"(?m)^{of_orders} Shop\$Order$", "summary", summary)):
            theirs = measure(["java", "-cp", f"{directory}:{VISUALVM}", "Judge", path, argument],
                             [expected])
            shutil.rmtree(f"{path}.hwcache")
            row(f"VisualVM's heap library, {question}", theirs)
            row(f"jitlamp heap {command}, the same size", ours,
                f"{ratio(theirs.cpu / ours.cpu, 'less CPU', 40)}. {share_of_file(ours, path)}")


def ruby(build: Path, orders: int = RUBY_ORDERS) -> None:
    if not shutil.which("ruby"):
        absent("Ruby", "scripts/ensure-packages bench")
        return
    with tempfile.TemporaryDirectory(dir=build) as directory:
        path = Path(directory, "shop.json")
        measure(["ruby", SOURCES / "programs/shop.rb", str(orders), path])
        subprocess.run(["sync", path], check=True)
        heading(f"A Ruby heap of {3 * orders:,} objects, in a file of "
                f"{path.stat().st_size / 1e6:.0f} MB, best of 3")
        commands = ("summary", "suspects")
        runs = best_in_turn(3, *(partial(measure, heap(build, command, path), ["Shop::Order"])
                                 for command in commands))
        for command, run in zip(commands, runs):
            row(f"jitlamp heap {command}", run,
                f"{run.peak_bytes / path.stat().st_size:.2f}x the file")
