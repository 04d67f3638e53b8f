"""The demo, at a small size, as it is shipped and as a user might edit it."""
import platform
import re
import shlex
import sys

import pytest

from support import BUILD, ROOT, run

HAS_TOY = platform.machine() == "x86_64"
EDITS = [
    ("--c-source", "int main(void) { return 0; }", 1, "without a crash"),
    ("--c-source", "int main(void) { return x; }", 2, "edited.c:1:25: error"),
    ("--c-source", "void f(void); int main(void) { f(); }", 2, "does not compile or run"),
]
if HAS_TOY:
    EDITS += [
        ("--toy-source", "fn main() { print(1); }", 1, "without a crash"),
        ("--toy-source", "fn main() { x; }", 2, "edited.toy:1:13: there is no variable 'x'"),
    ]


@pytest.fixture
def demo(tmp_path):
    def run_demo(*arguments, **options):
        return run(sys.executable, ROOT / "examples/demo.py", BUILD, "--functions=30",
                   "--directory", tmp_path / "generated files", *arguments, cwd=tmp_path, **options)
    return run_demo


def names(output, file):
    """The functions of the frames in a file that are followed by their line of source."""
    frame = rf"^#\d+ +(?:0x\w+ in )?(\w+) \(.*\) at .*{re.escape(file)}:(\d+)\n\2\t.*\w"
    return [name for name, _ in re.findall(frame, output, re.M)]


def test_both_backtraces_with_times_and_commands_that_can_be_repeated(demo, tmp_path):
    toy, lli, variables = re.split("== Unmodified lli-19|== Inside optimised|== asmjit's", demo())
    assert not HAS_TOY or re.search(r"\d   > compiler:function main\n.*\d     - compiler:emitted",
                                    variables)
    assert not HAS_TOY or re.search(r"(?s)identical.*#0 +square \(side=11\).*area = 121", variables)
    assert re.search(r"(?si)jitlamp.? stack \d+\n.*deadlock.*ledger_lock.* audit +\S*bank.c:\d+",
                     variables)
    assert re.search(r"resolvePath +\S*routes.js:[67]\b.*\n.* handleRequest +\S*routes.js:13",
                     variables)
    assert not HAS_TOY or re.search(r"(?s)Lines, by own time\n[^\n]*slow.toy:\d+.*flame.html",
                                    variables)
    assert re.findall(r"  \S*docs/recipes.md#(.*)", variables) == [
        "it-hangs", "it-crashed", "it-is-slow", "it-leaks", "gdb-cannot-see-into-generated-code",
        "debug-info-takes-too-long-to-load", "you-write-a-jit"]
    sections = [(lli, "crash.c", ["price_of", "total_price", "main"])]
    if HAS_TOY:
        sections.append((toy, "crash.toy", ["read_field", "price_of", "total_price", "main"]))
    else:
        assert "it generates x86-64" in toy
    for section, file, expected in sections:
        assert names(section, file) == expected, section
        assert re.search(r"jitlamp gdb +[\d.]+ s\n +stock gdb.* [\d.]+ s +[\d.]+x", section)
        command = re.search(r"^\$ (.*jitlamp.? gdb .*)", section, re.M)[1]
        assert names(run(*shlex.split(command), cwd=tmp_path), file) == expected


@pytest.mark.parametrize("option, text, status, message", EDITS)
def test_an_edited_program_is_explained(demo, tmp_path, option, text, status, message):
    source = tmp_path / ("edited.c" if option == "--c-source" else "edited.toy")
    source.write_text(text)
    output = demo(option, source, status=status)
    assert message in output and "Traceback" not in output, output


def test_a_backtrace_without_generated_frames_fails_with_the_debuggers_output(demo, tmp_path):
    gdb = tmp_path / "gdb-that-shows-no-lines"
    gdb.write_text('#!/bin/bash\nset -o pipefail\ngdb "$@" | sed "s/ at .*/ nowhere/"\n')
    gdb.chmod(0o755)
    output = demo(env={"JITLAMP_GDB": str(gdb)}, status=1)
    assert "lack generated frames" in output and " nowhere\n" in output, output
