"""Debian's CPython, which is stripped."""
import shutil
import struct

import pytest

from support import run
from tools.frames.judge import frames_in
from tools.frames.python import WAITING, PythonChecks
from tools.stack.looks import Target, functions_of, look


@pytest.fixture
def python():
    return "/usr/bin/python3"


class TestDebian(PythonChecks):
    pass


def test_a_version_that_cannot_be_verified_gets_native_frames_and_the_reason(python, tmp_path):
    version = int(run(python, "-c", "import sys; print(sys.hexversion)"))
    address, = (int(line.split()[0], 16) for line in run("nm", "-D", python).splitlines()
                if line.endswith(" Py_Version"))
    base = int(run("readelf", "-lW", python).split("LOAD")[1].split()[1], 16)
    other = shutil.copy(python, tmp_path / "python3")
    with open(other, "r+b") as file:
        file.seek(address - base)
        assert file.read(8) == struct.pack("Q", version)
        file.seek(address - base)
        file.write(struct.pack("Q", 0x036300f0))
    with Target(other, WAITING, "wait") as target:
        report = look(target.pid, status=1)
    thread, = report["threads"]
    assert not frames_in(thread, "python") and "_PyEval_EvalFrameDefault" in functions_of(thread)
    message, = report["missing"]
    assert "Python frames" in message and "3.99" in message
