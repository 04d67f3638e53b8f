"""Fails if files include or import each other in a cycle.

Usage: include_cycles.py ROOT

A source file and the header of the same name count as one file, so a.c including b.h while b.c
includes a.h is a cycle.
"""
import ast
import graphlib
import re
import sys
from pathlib import Path
from typing import Iterator

SOURCE_FOLDERS = ["include", "src", "adapters", "debugger"]
# Where a name is looked for after the file's own folder.
SEARCH_FOLDERS = ["src", "include", "adapters/lua", "adapters/python", "debugger"]
INCLUDE = re.compile(r'^\s*#\s*include\s*(?:"([^"]+)"|<(jitlamp/[^>]+)>)', re.M)

# For each file without its suffix: the files that it uses, each with the path that says so.
Graph = dict[Path, dict[Path, Path]]


def first_file(candidates: list[Path]) -> list[Path]:
    return [path.resolve() for path in candidates if path.is_file()][:1]


def included_by(path: Path, search: list[Path]) -> Iterator[Path]:
    for quoted, public in INCLUDE.findall(path.read_text("utf-8")):
        yield from first_file([folder / (quoted or public) for folder in [path.parent, *search]])


def module_files(folders: list[Path], name: str) -> list[Path]:
    bases = [folder.joinpath(*name.split(".")) for folder in folders]
    return [file for base in bases for file in (base.with_suffix(".py"), base / "__init__.py")]


def imported_by(path: Path, search: list[Path]) -> Iterator[Path]:
    """An import inside a function or an `if` counts too."""
    for node in ast.walk(ast.parse(path.read_text("utf-8"), str(path))):
        if isinstance(node, ast.Import):
            for alias in node.names:
                yield from first_file(module_files(search, alias.name))
        elif isinstance(node, ast.ImportFrom):
            folders = [path.parents[node.level - 1]] if node.level else search
            module = node.module or "__init__"
            for alias in node.names:
                submodule = f"{node.module}.{alias.name}" if node.module else alias.name
                yield from first_file(module_files(folders, submodule)
                                      + module_files(folders, module))


def read_graph(root: Path) -> Graph:
    search = [root / folder for folder in SEARCH_FOLDERS]
    readers = {".c": included_by, ".h": included_by, ".py": imported_by}
    graph: Graph = {}
    for path in sorted(path for folder in SOURCE_FOLDERS for path in (root / folder).rglob("*")):
        if path.suffix not in readers:
            continue
        for used in readers[path.suffix](path, search):
            if used.with_suffix("") != path.with_suffix(""):
                graph.setdefault(path.with_suffix(""), {}).setdefault(used.with_suffix(""), path)
    return graph


def take_cycles(graph: Graph) -> Iterator[list[tuple[Path, Path]]]:
    """Each cycle is a list of a file and what it uses. One edge is cut before the next search."""
    while True:
        try:
            graphlib.TopologicalSorter(graph).prepare()
            return
        except graphlib.CycleError as error:
            nodes = error.args[1][::-1]
            yield [(graph[user][used], used) for user, used in zip(nodes, nodes[1:])]
            del graph[nodes[0]][nodes[1]]


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    root = Path(sys.argv[1]).resolve()
    cycles = list(take_cycles(read_graph(root)))
    for cycle in cycles:
        print("These files form a cycle:")
        for path, used in cycle:
            print(f"  {path.relative_to(root)} uses {used.relative_to(root)}")
    sys.exit(1 if cycles else 0)


if __name__ == "__main__":
    main()
