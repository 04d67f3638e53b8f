"""Dumps from real JVMs and Rubies, and a view of what jitlamp's C interface gives of one."""
import json
import subprocess
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from support import run
from tools.snapshot.heaps import DUMP, PROGRAMS, heap_json
from tools.snapshot.compare import text_of

JAVA_SOURCES = Path(__file__).resolve().parent / "java"
VISUALVM = Path("/usr/share/visualvm/visualvm/modules/org-graalvm-visualvm-lib-jfluid-heap.jar")
QUICK_START = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
NO_DISTANCE = -5


def compile_java(directory):
    """With Debian's compiler, whose classes every later JVM runs."""
    assert VISUALVM.exists(), "visualvm is missing: scripts/ensure-packages test"
    run("javac", *(f"-J{option}" for option in QUICK_START), "-cp", VISUALVM, "-d", directory,
        *JAVA_SOURCES.glob("*.java"))
    return directory


class Jvm:
    def __init__(self, process, bin_directory):
        self.process, self.bin_directory = process, bin_directory
        assert process.stdout.readline() == "ready\n"

    def jcmd(self, *command):
        return run(self.bin_directory / "jcmd", *(f"-J{option}" for option in QUICK_START),
                   self.process.pid, *command)

    def dump(self, path, *options):
        assert "Heap dump file created" in self.jcmd("GC.heap_dump", *options, path)
        return path

    def add_orders(self):
        print(file=self.process.stdin, flush=True)
        assert self.process.stdout.readline() == "ready\n"


@contextmanager
def java_shop(classes, orders, *options, bin_directory=Path("/usr/bin")):
    with subprocess.Popen([bin_directory / "java", *options, "-cp", classes, "Shop", str(orders)],
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield Jvm(process, bin_directory)
        finally:
            process.kill()


def ruby_shop(ruby, directory, orders):
    """Two dumps, the second with twice the orders. Returns them, and Ruby's own sizes."""
    paths = [directory / f"shop-{at}.json" for at in range(2)]
    return paths, json.loads(run(ruby, "--disable-gems", PROGRAMS / "shop.rb", orders, *paths))


def added(class_name, before, after):
    row, = (row for row in heap_json("diff", before, after)["classes"] if row["name"] == class_name)
    return row["added_count"], row["removed_count"]


class Node(NamedTuple):
    id: int
    size: int
    dominator: int
    retained: int
    distance: int
    name: str
    class_name: str
    edges: list  # of (is weak, name or index, node)


class View:
    def __init__(self, path):
        _, _, nodes = json.loads(run(DUMP, path, 0, "edges"))
        self.nodes = [
            Node(*numbers, text_of(name), text_of(class_name),
                 [(is_weak, text_of(label) if isinstance(label, str) else label, target)
                  for is_weak, label, target in edges])
            for *numbers, name, class_name, edges in nodes]

    def all(self, class_name):
        return [node for node in self.nodes if node.class_name == class_name]

    def one(self, class_name):
        node, = self.all(class_name)
        return node

    def fields(self, node):
        return {label: self.nodes[target] for _, label, target in node.edges}

    def holder(self, node):
        return self.nodes[node.dominator]
