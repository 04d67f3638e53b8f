"""The library built for AArch64, run by qemu-user. scripts/test-matrix runs this file, with
JITLAMP_BUILD naming a cross build."""
import re
import subprocess
import time

import pytest

from support import BUILD, ROOT, run

HERE = ROOT / "tests/runtime"


def compile_program(output, *sources):
    run("aarch64-linux-gnu-gcc", "-static", "-g", "-O1", "-Wall", "-Wextra", "-Werror",
        "-D_GNU_SOURCE", f"-I{ROOT}/include", f"-I{ROOT}/src", f"-I{HERE}", "-o", output, *sources,
        BUILD / "libjitlamp.a")
    return output


def test_the_registry_agrees_with_its_model(tmp_path):
    program = compile_program(tmp_path / "workload", HERE / "jit/workload.c",
                              *(HERE / "support").glob("*.c"))
    assert run("qemu-aarch64", program, "checked").split()[-1] == "churn"


DUMP_LIST = """
set $entry = own_descriptor.first_entry
set $index = 0
while $entry
    eval "dump binary memory %d.elf $entry->symfile_addr $entry->symfile_addr+$entry->symfile_size"\
, $index++
    set $entry = $entry->next_entry
end
"""

STEP_THROUGH = """
tbreak *code
continue
while $pc >= code && $pc < code + 20
    echo STEP\\n
    backtrace
    stepi
end
echo END\\n
continue
"""


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    """What gdb printed, and the directory where it dumped the list."""
    directory = tmp_path_factory.mktemp("qemu")
    host = compile_program(directory / "host", HERE / "aarch64/host.c")
    (directory / "script").write_text(
        "target remote ./stub\nbreak generated\ncontinue\n" + DUMP_LIST + STEP_THROUGH)
    with subprocess.Popen(["qemu-aarch64", "-g", "./stub", host], cwd=directory) as qemu:
        try:
            while not (directory / "stub").exists():
                assert qemu.poll() is None
                time.sleep(0.05)
            output = run("gdb-multiarch", "-nx", "-batch", "-x", "script", host, cwd=directory)
            assert qemu.wait(timeout=60) == 0, output
        finally:
            qemu.kill()
    return output, directory


def test_the_backtrace_is_right_at_every_instruction(session):
    def at(name, lines, *callers):
        return [[(name, line), *callers] for line in lines]

    expected = (
        at("outer", [1, 2, 3, 4]) + at("middle", [8, 9, 10, 11, 12, 13], ("outer", 4))
        + at("outer", [5]) + at("middle", [8, 9, 10, 14, 15], ("outer", 5))
        + at("leaf", [19, 20], ("middle", 15), ("outer", 5))
        + at("middle", [16, 17, 18], ("outer", 5)) + at("outer", [6, 7]))
    found = []
    for text in session[0].split("END\n")[0].split("STEP\n")[1:]:
        frames = re.findall(r"(?m)^#\d+ +(?:\w+ in )?(\S+) \(\)(?: at \S+:(\d+))?", text)
        assert frames.pop()[0] == "main" and "Backtrace stopped" not in text, text
        found.append([(name, int(line)) for name, line in frames])
    assert found == expected


def test_readers_accept_the_objects_and_the_anchors(session):
    paths = sorted(session[1].glob("*.elf"))
    report = run("llvm-dwarfdump-19", "--verify", *paths) + run("readelf", "-a", "-w", *paths)
    assert not re.search(r"(?i)warning|error:", report), report
    assert len(re.findall(r"Machine: +AArch64", report)) == len(paths) == 5
