"""lldb sets the same breakpoints with our indexes as without."""
import json
import os
import re
import shutil
import struct

import pytest

from support import JITLAMP, run
from tools import matrix
from tools.answers import ask, lookup
from tools.export import names

CACHE = "settings set symbols.enable-lldb-index-cache true"
BUILDS = {
    "quick": ["gcc", "clang-19", "clang-19 -gsplit-dwarf -fdebug-types-section"],
    "rest": ["gcc -gdwarf-4", "gcc -gsplit-dwarf", "gcc -flto", "gcc -O0",
             "clang-19 -fdebug-types-section", "clang-19 -fPIC -shared", "gcc -no-pie"],
}[matrix.EXTENT]
SCRIPT = """\
import json
import lldb


def answer(target, kind, name):
    if kind == "type":
        return sorted({each.name for each in target.FindTypes(name)})
    if kind == "variable":
        return sorted({f"{each.addr.file_addr} {each.value}"
                       for each in target.FindGlobalVariables(name, 99)})
    return sorted(each.GetAddress().file_addr for each in target.BreakpointCreateByName(name))


def write_answers(questions, path):
    target = lldb.debugger.GetSelectedTarget()
    with open(questions) as source, open(path, "w") as file:
        json.dump({f"{kind} {name}": answer(target, kind, name)
                   for kind, name in json.load(source)}, file)
"""


@pytest.fixture
def lldb():
    return "lldb-19"


@pytest.fixture(autouse=True)
def chosen(lldb, monkeypatch):
    monkeypatch.setenv("JITLAMP_LLDB", str(lldb))


def questions_about(program):
    kinds = {"inlined": "function", "thread-local": "variable"}
    return [("variable", "corners"), *sorted(
        {(kinds.get(match["kind"], match["kind"]), name) for match in lookup(program, "*")
         for name in (match["name"], match["linkage_name"],
                      re.sub("<.*>", "", match["name"]).rpartition("::")[2]) if name})]


def answers(program, questions, directory, *settings):
    (directory / "asking.py").write_text(SCRIPT)
    (directory / "questions").write_text(json.dumps(questions))
    output = run(os.environ["JITLAMP_LLDB"], "-x", "-b",
                 *(word for each in settings for word in ("-O", each)),
                 "-o", "command script import asking.py", "-o", "script asking.lldb = lldb",
                 "-o", "script asking.write_answers('questions', 'answers')",
                 "-o", "statistics dump", program, cwd=directory)
    found = json.loads((directory / "answers").read_text())
    assert len(found["function leaf"]) > 1
    return found, output


def rows_of(path):
    """What an entry of lldb's cache holds, in no order."""
    data = path.read_bytes()
    strings = data.index(b"STAB") + 8
    at = strings + struct.unpack_from("<I", data, strings - 4)[0] + 8
    rows = []
    while data[at] != 255:
        end = at + 9 + 12 * struct.unpack_from("<I", data, at + 5)[0]
        rows += [(data[at], data[strings + name:data.index(0, strings + name)], reference)
                 for name, reference in struct.iter_unpack("<IQ", data[at + 9:end])]
        at = end
    return data[:strings - 8], sorted(rows)


@pytest.mark.parametrize("command", BUILDS + ["gcc -gdwarf-4 -fdebug-types-section",
                                              "clang-19 -gdwarf-4"])
def test_the_cache_is_lldbs_own_row_for_row(command, tmp_path, cache):
    program, entries = names.build(tmp_path, command), cache.parent / "lldb/IndexCache"
    questions = questions_about(program)
    expected, _ = answers(program, questions, tmp_path, CACHE)
    entry, = entries.glob("*-program-*dwarf-index*")
    own = rows_of(entry)
    shutil.rmtree(entries)
    assert CACHE in ask(JITLAMP, "index", program, "--lldb-cache").errors
    assert rows_of(entry) == own and len(own[1]) > 100
    found, output = answers(program, questions, tmp_path, CACHE)
    assert '"totalDebugInfoIndexLoadedFromCache": 1' in output
    assert found == expected


def test_the_cache_serves_a_separate_debug_file(tmp_path):
    program = matrix.program("gcc-debuglink")
    ask(JITLAMP, "index", program, "--lldb-cache")
    _, output = answers(program, [("function", "leaf")], tmp_path, CACHE)
    assert '"totalDebugInfoIndexLoadedFromCache": 1' in output


@pytest.mark.parametrize("command", BUILDS + ["clang-19 -gdwarf-4 -fno-inline"])
def test_debug_names_loses_nothing_and_says_what_lldb_still_scans(command, tmp_path):
    program, indexed = names.build(tmp_path, command), tmp_path / "indexed"
    warnings = ask(JITLAMP, "index", program, "--debug-names", "-o", indexed).errors
    assert "lldb will still scan" in warnings and "--lldb-cache" in warnings
    questions = questions_about(program)
    (expected, _), (found, _) = (answers(each, questions, tmp_path) for each in (program, indexed))
    assert len(found["function geometry::Shape::quick"]) == 2
    assert {each for each in expected if not set(expected[each]) <= set(found[each])} == set()
    # After gcc's LTO, lldb's own scan misses a few functions that an index gives it.
    assert found == expected or "-flto" in command


def test_debug_names_is_refused_if_it_could_list_no_unit(tmp_path):
    names.build(tmp_path)
    run("gcc", "-shared", "-g", "-O2", "-fPIC", "-w", "four.cpp", "-o", "four.so", cwd=tmp_path)
    assert "--lldb-cache" in ask(JITLAMP, "index", "four.so", "--debug-names", "-o", "out",
                                 cwd=tmp_path, status=2).errors
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("compiler", ["gcc", "clang-19"])
def test_debug_names_is_exact_for_c(compiler, lldb, tmp_path):
    names.build(tmp_path, compiler)
    program, indexed = tmp_path / "plain", tmp_path / "indexed"
    run(compiler, "-shared", "-g", "-O2", "-fPIC", "one.c", "two.c", "-o", program, cwd=tmp_path)
    assert "lldb" not in ask(JITLAMP, "index", program, "--debug-names", "-o", indexed).errors
    run("llvm-dwarfdump-19", "--verify", "--debug-names", indexed)
    questions = questions_about(program)
    (expected, _), (found, _) = (answers(each, questions, tmp_path) for each in (program, indexed))
    assert found == expected
    assert "Name Index" in run(lldb, "-x", "-b", "-o", "image dump symfile", indexed)


def test_what_lldb_could_not_use_is_refused(tmp_path):
    for case, cause in (("gcc-dwz-alternate", "dwz"), ("gcc-4-types", "--lldb-cache")):
        assert cause in ask(JITLAMP, "index", matrix.program(case), "--debug-names", "-o",
                            tmp_path / "out", status=2).errors
    assert not (tmp_path / "out").exists()
