"""scripts/check-layers, on small trees that are written here."""
import shutil

import pytest

from support import ROOT, run


def check(tree, files, status):
    (tree / "scripts").mkdir()
    (tree / "src").mkdir()
    for name in "check-layers", "include_cycles.py":
        shutil.copy(ROOT / "scripts" / name, tree / "scripts")
    for name, text in files.items():
        (tree / name).parent.mkdir(parents=True, exist_ok=True)
        (tree / name).write_text(text + "\n")
    return run(tree / "scripts/check-layers", status=status)


def pairs(folder, prefix, **uses):
    """For each name, an empty header and a source file that includes it and one more."""
    files = {f"{folder}/{name}.h": "" for name in [*uses, *uses.values()]}
    return files | {f"{folder}/{name}.c": f'#include "{prefix}{name}.h"\n#include "{prefix}{to}.h"'
                    for name, to in uses.items()}


def test_includes_and_imports_that_run_one_way_pass(tmp_path):
    files = pairs("src/base", "base/", a="b", b="c") | {
        "debugger/one/__init__.py": "from . import a", "debugger/one/a.py": "from . import b",
        "debugger/one/b.py": "import os"}
    assert check(tmp_path, files, 0) == ""


def test_an_include_from_a_higher_folder_fails(tmp_path):
    files = {"src/base/a.c": '#include "cli/b.h"', "src/cli/b.h": ""}
    assert "src/base may include only from base" in check(tmp_path, files, 1)


@pytest.mark.parametrize("folder, prefix", [("src/base", "base/"), ("adapters/lua/luajit", "")])
def test_every_cycle_through_source_files_and_their_headers_is_named(tmp_path, folder, prefix):
    cycles = {"a": "b", "b": "c", "c": "a", "x": "y", "y": "x"}
    lines = check(tmp_path, pairs(folder, prefix, outside="a", **cycles), 1).splitlines()
    assert sorted(lines) == [f"  {folder}/{name}.c uses {folder}/{used}"
                             for name, used in cycles.items()] + ["These files form a cycle:"] * 2


@pytest.mark.parametrize("back", [
    "from .. import a", "from ..a import name", "import one.a", "from one import a",
    "def late():\n    from ..a import name"])
def test_a_cycle_of_imports_is_named(tmp_path, back):
    files = {"debugger/one/__init__.py": "", "debugger/one/a.py": "from .two.b import name",
             "debugger/one/two/__init__.py": "", "debugger/one/two/b.py": back}
    output = check(tmp_path, files, 1)
    assert "debugger/one/a.py uses debugger/one/two/b\n" in output
    assert "debugger/one/two/b.py uses debugger/one/a\n" in output
