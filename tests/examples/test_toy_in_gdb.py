"""Stock gdb, with no extension, knows the toy's functions, lines and frames."""
import re

import pytest

from support import BUILD, run

PROGRAM = """\
fn outer(x) {
    let y = middle(x);
    return y + 1;
}
fn middle(x) {
    if x > 5 {
        return 0;
    }
    return 1 +
        inner(x);
}
fn inner(x) {
    let address = x * 8;
    return peek(address);
}
fn main() {
    outer(9);
    outer(1);
}
"""


@pytest.fixture
def gdb(tmp_path):
    (tmp_path / "program.toy").write_text(PROGRAM)
    (tmp_path / "filler.toy").write_text("".join(f"fn f{n}() {{}}\n" for n in range(300)))

    def run_commands(*commands, arguments=()):
        options = [part for command in commands for part in ("-ex", command)]
        return run("gdb", "-nx", "-batch", "-ex", "set breakpoint pending on", *options, "--args",
                   BUILD / "examples/toy", *arguments, "program.toy", cwd=tmp_path)
    return run_commands


def frames(output):
    found = re.findall(r"^#\d+ +(?:0x\w+ in )?(\w+) \(\) at .*/program\.toy:(\d+)$", output, re.M)
    return [(name, int(line)) for name, line in found]


# After the filler, the program is in a batch that only the toy's flush announces.
@pytest.mark.parametrize("arguments", [[], ["filler.toy"], ["--announce-each", "filler.toy"]])
def test_a_crash_names_every_frame(gdb, arguments):
    output = gdb("run", "bt", arguments=arguments)
    assert frames(output) == [("inner", 14), ("middle", 10), ("outer", 2), ("main", 18)], output
    assert "14\t    return peek(address);" in output
    assert re.search(r"^#4 .* in run \(.*main\.c:\d+\n#5 +main \(", output, re.M), output


def test_announce_each_gives_gdb_an_object_for_each_function(gdb):
    def objects(*options):
        output = gdb("run", "maint info jit", arguments=[*options, "filler.toy"])
        return len(re.findall(r"^0x\w+ +0x\w+ +\d+ *$", output, re.M))
    assert objects() < objects("--announce-each") == 305  # with the probe


def test_breakpoints_and_stepping(gdb):
    output = gdb("break outer", "run", "frame", "step", "frame", "next", "frame", "finish", "next",
                 "frame", "delete", "break program.toy:13", "continue", "frame")
    assert frames(output) == [
        ("outer", 2), ("middle", 6), ("middle", 7), ("outer", 3), ("inner", 13)], output


def test_every_instruction_finds_its_caller(gdb, tmp_path):
    """From the push of the prologue, on the function's own line, to an early `ret`."""
    (tmp_path / "walk.gdb").write_text(
        'while !$_caller_is("middle", 0)\nstepi\nend\n'
        'while $_caller_is("middle", 0)\nx/i $pc\nbt\nstepi\nend\n')
    output = gdb("break outer", "run", "source walk.gdb")
    instructions = re.findall(r"^=> .*:\t(\w+)", output, re.M)
    assert (instructions[0], instructions[-1]) == ("push", "ret"), output
    found = frames(output)
    assert found[1::3] == [("outer", 2)] * len(instructions)
    assert found[2::3] == [("main", 17)] * len(instructions)
    assert list(dict.fromkeys(found[::3])) == [("middle", 5), ("middle", 6), ("middle", 7)]
