"""gdb gives the same answers with our index as without, for every name, line and address.

Set JITLAMP_GDB to try another gdb."""
import json
import os
from pathlib import Path

import pytest

from support import JITLAMP, run
from tools import matrix
from tools.answers import ask
from tools.export import names

GDB = os.environ.get("JITLAMP_GDB", "gdb")
CACHE = "set index-cache enabled on"
BUILDS = {
    "quick": [("gcc", ""), ("clang-19", "")],
    "rest": [("gcc -gdwarf-4 -fdebug-types-section", ""), ("gcc -gsplit-dwarf -gdwarf-4", ""),
             ("gcc -flto", ""), ("clang-19 -fdebug-types-section", ""), ("gcc -O0", ""),
             ("gcc -ffunction-sections", "-Wl,--gc-sections")],
}[matrix.EXTENT]


def in_gdb(call):
    run(GDB, "-nx", "-batch", "-x", Path(__file__).with_name("in_gdb.py"), "-ex", f"python {call}",
        timeout=60)


def questions_about(program):
    in_gdb(f"write_questions({str(program)!r}, '{program}.questions')")
    return json.loads(Path(f"{program}.questions").read_text())


def answers(program, questions, load="file"):
    Path(f"{program}.asked").write_text(json.dumps(questions))
    in_gdb(f"write_answers('{load} {program}', json.load(open('{program}.asked')), "
           f"'{program}.answers')")
    return json.loads(Path(f"{program}.answers").read_text())


def index_in_use(program, *settings):
    return run(GDB, "-nx", "-batch", *(word for each in settings for word in ("-iex", each)),
               "-ex", "maint print objfiles", program)


def assert_same_answers(program, indexed, questions):
    assert ".gdb_index: version 8" in index_in_use(indexed)
    expected, found = answers(program, questions), answers(indexed, questions)
    assert sum(answer.startswith("[(") for answer in expected.values()) > len(questions) / 5
    # gdb's own scan misses a few names, which it finds once it has read every unit.
    differing = [question for question in questions if found[question] != expected[question]]
    assert {question: found[question] for question in differing} == answers(
        program, differing, "file -readnow")
    assert len(differing) < len(questions) / 10


@pytest.mark.parametrize("command, link", BUILDS)
def test_the_same_answers(command, link, tmp_path):
    program = names.build(tmp_path, command, link)
    ask(JITLAMP, "index", program, "--gdb-index", "-o", tmp_path / "indexed")
    questions = questions_about(program)
    assert {"break leaf", "break geometry::Box::area", "print sink"} <= set(questions)
    # There are two of each, and gdb may print either.
    questions = [each for each in questions if each != "print 'local'" and "twin" not in each]
    assert_same_answers(program, tmp_path / "indexed", questions)


def test_gdb_is_not_misled_by_debug_names(tmp_path):
    program = names.build(tmp_path)
    questions = ["break geometry::Shape::scale", "break leaf", "break two", "print origin"]
    warnings = ask(JITLAMP, "index", program, "--debug-names", "-o", tmp_path / "names").errors
    assert "gdb will warn" in warnings
    assert answers(tmp_path / "names", questions) == answers(program, questions)
    ask(JITLAMP, "index", program, "--debug-names", "--gdb-index", "-o", tmp_path / "both")
    assert_same_answers(program, tmp_path / "both", questions)


@pytest.mark.parametrize("case", ["gcc", "gcc-debuglink", "gcc-dwz-alternate", "gcc-zlib"])
def test_the_cache_serves_an_untouched_file(case, cache):
    program = matrix.program(case)
    before = program.read_bytes()
    assert CACHE in ask(JITLAMP, "index", program, "--gdb-cache").errors
    assert program.read_bytes() == before
    assert ".gdb_index" not in index_in_use(program)
    assert ".gdb_index: version 8" in index_in_use(program, CACHE)
    for question in ("break leaf", "break geometry::Circle::scale", "ptype point_t"):
        assert run(GDB, "-nx", "-batch", "-iex", CACHE, "-ex", question, program) == run(
            GDB, "-nx", "-batch", "-readnow", "-ex", question, program)


def test_what_gdb_could_not_use_is_refused(tmp_path):
    for case, cause in (("clang-dwp", "type units"), ("gcc-relocatable", "link it first")):
        assert cause in ask(JITLAMP, "index", matrix.program(case), "--gdb-index", "-o",
                            tmp_path / "out", status=2).errors
    run("objcopy", "--remove-section=.note.gnu.build-id", matrix.program("gcc"), tmp_path / "bare")
    assert "build id" in ask(JITLAMP, "index", tmp_path / "bare", "--gdb-cache", status=2).errors
    assert not (tmp_path / "out").exists()
