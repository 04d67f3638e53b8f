"""Ten times the functions, frames or events cost at most ten times the instructions."""
import re

import pytest

from support import JITLAMP, run
from tools.crash.cores import kernel_core
from tools.crash.reports import CHAIN_HOST, HOST, PLAIN_HOST

SHAPES = {
    "objects": (2000, lambda n: [PLAIN_HOST, f"add:0:{n} call:0,{n - 1},crash"], "f0"),
    "functions in the stack": (300, lambda n: [
        CHAIN_HOST, f"add:0:{n} call:{','.join(map(str, range(n)))},crash"], "f0"),
    "frames": (500, lambda n: [HOST, "deep", str(n)], "main"),
    "events": (10_000, lambda n: [HOST, "trace", str(n)], "vm:tick"),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_instructions(shape, tmp_path):
    count, command, expected = SHAPES[shape]

    def instructions(size):
        directory = tmp_path / str(size)
        core = kernel_core(command(size), directory, {"JITLAMP_TRACE": "*"})
        # Without libc's debug file, which would cost more than all the rest.
        output = run("valgrind", "--tool=cachegrind", "--cache-sim=no",
                     f"--cachegrind-out-file={directory}/profile", JITLAMP, "crash", "--frames=0",
                     "--debug-file-directory", directory, command(size)[0], core)
        assert f" {expected} " in output
        return int(re.search(r"(?m)^summary: (\d+)", (directory / "profile").read_text())[1])

    few, many = instructions(count), instructions(10 * count)
    assert 2 * few < many < 11 * few
