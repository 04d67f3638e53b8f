"""The frames of conda-forge's CPythons."""
import pytest

from support import from_conda
from tools.frames.python import PROGRAMS, PythonChecks
from tools.stack.looks import Target, look

PACKAGES = {"3.12": ["python=3.12"], "3.13": ["python=3.13"],
            "3.14": ["python=3.14", "python-gil", "pip", "setuptools", "pandas", "pyarrow-core"],
            "3.14t": ["python=3.14", "python-freethreading"]}


@pytest.fixture(scope="module", params=PACKAGES)
def python(request):
    return from_conda(*PACKAGES[request.param]) / "bin/python"


class TestCurrent(PythonChecks):
    pass


def test_numbas_code_stands_between_its_python_caller_and_callee():
    program = PROGRAMS / "jitted.py"
    with Target(from_conda("numba") / "bin/python", program) as target:
        target.await_calls()
        frames = look(target.pid)["threads"][0]["frames"]
    assert [(frame["function"].partition("[")[0], frame["line"]) for frame in frames
            if frame["file"] == str(program)] == [
        ("wait", 11), ("__main__::compiled", 16), ("main", 20), ("<module>", 23)]
