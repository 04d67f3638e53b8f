"""Cores of AArch64 hosts, which qemu-user writes. The command that reads them is the native one."""
import json

import pytest

from support import BUILD, ROOT, run
from tools.crash.cores import run_to_death

NATIVE = BUILD.parent.parent / "jitlamp"


@pytest.mark.parametrize("arguments, method", [([], "table"), (["leaf.o"], "frame pointer")])
def test_a_fault_in_generated_code_behind_a_handler(tmp_path, arguments, method):
    program = tmp_path / "crashing"
    run("aarch64-linux-gnu-gcc", "-static", "-g", "-O1", f"-I{ROOT}/include", "-o", program,
        ROOT / "tests/runtime/aarch64/crashing.c", BUILD / "libjitlamp.a")
    (tmp_path / "leaf.c").write_text("int leaf(int *pointer) { return *pointer; }")
    run("aarch64-linux-gnu-gcc", "-g", "-O1", "-c", "leaf.c", cwd=tmp_path)
    output = run_to_death(["qemu-aarch64", program, *arguments], tmp_path)
    cores = list(tmp_path.glob("qemu_*.core"))
    assert cores, f"qemu wrote no core. Is the hard `ulimit -c` 0?\n{output}"
    found = json.loads(run(NATIVE, "crash", "--json", program, cores[0], status=None))
    thread, = found["threads"]
    assert found["signal"]["name"] == "SIGABRT" and thread["handling"]["address"] == "0x18"
    frames = [(frame["function"], frame["unwound_by"]) for frame in thread["frames"]]
    assert frames[frames.index(("handle", "table")):][1:4] == [
        (None, "signal"), ("leaf", "table"), ("outer", method)]
    assert frames[frames.index(("outer", method)) + 1][0] == "main"
    assert [(span["site"], span["text"]) for span in thread["open_spans"]] == [("vm:run", "7")]
