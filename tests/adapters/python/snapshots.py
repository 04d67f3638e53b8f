"""Runs Python programs with the adapter, and reads their snapshots.

To test another interpreter, install the package for it and name it in JITLAMP_TEST_PYTHON.
"""
import json
import os
import sys
import textwrap
from pathlib import Path

from support import BUILD, run

PROGRAMS = Path(__file__).resolve().parent / "programs"
OTHER_PYTHON = os.environ.get("JITLAMP_TEST_PYTHON")
PYTHON = OTHER_PYTHON or sys.executable
# The debug allocator fills what is freed or not yet set, so reading either shows.
ENVIRONMENT = {"PYTHONMALLOC": "debug", "PYTHONDONTWRITEBYTECODE": "1",
               **({} if OTHER_PYTHON else {"PYTHONPATH": str(BUILD / "tests/adapters/python")})}


def python(*arguments, env=None, **options):
    return run(PYTHON, *arguments, env={**ENVIRONMENT, **(env or {})}, **options)


def script(directory, source, **options):
    """Runs the source, in which `snapshot()` writes the file that `Heap(directory)` reads."""
    preamble = "import jitlamp\nsnapshot = lambda **given: jitlamp.heap_snapshot('heap', **given)\n"
    (directory / "script.py").write_text(preamble + textwrap.dedent(source))
    return python("script.py", cwd=directory, **options)


class Node:
    def __init__(self, kind, name, size):
        self.kind, self.name, self.size = kind, name, size
        self.edges = []  # of (kind, name or index, node)
        self.file = self.line = None

    def __getitem__(self, label):
        """The one node that a reference of that name leads to."""
        found, = self.all(label)
        return found

    def all(self, label):
        return [node for _, name, node in self.edges if name == label]

    def labels(self, kind):
        return [name for own, name, _ in self.edges if own == kind]

    def children(self):
        return [node for _, _, node in self.edges]

    def __repr__(self):
        return f"<{self.kind} {self.name!r}>"


class Heap:
    def __init__(self, path):
        document = json.loads((path / "heap" if path.is_dir() else path).read_bytes())
        meta, strings = document["snapshot"]["meta"], document["strings"]
        nodes = list(zip(*[iter(document["nodes"])] * len(meta["node_fields"])))
        edges = zip(*[iter(document["edges"])] * len(meta["edge_fields"]))
        self.nodes = [Node(meta["node_types"][0][kind], strings[name], size)
                      for kind, name, _, size, *_ in nodes]
        for node, record in zip(self.nodes, nodes):
            for _, (number, name, target) in zip(range(record[4]), edges):
                kind = meta["edge_types"][0][number]
                node.edges.append((kind, name if kind in ("element", "hidden") else strings[name],
                                   self.nodes[target // len(record)]))
        for node in self.nodes:
            if node.edges and node.edges[-1][:2] == ("internal", "script"):
                node.file = node.edges.pop()[2].name
        for place, _, line, _ in zip(*[iter(document["locations"])] * 4):
            self.nodes[place // len(meta["node_fields"])].line = line + 1
        self.roots = self.nodes[1]
        self.held = self.roots["C"].children()
        self.threads = [node for kind, _, node in self.roots.edges if kind == "element"]

    @property
    def main(self):
        return self.roots["__main__"]

    def named(self, name):
        return [node for node in self.nodes if node.name == name and node.kind != "string"]

    def frames(self, name):
        return [frame for thread in self.threads for frame in thread.children()
                if frame.name == name]
