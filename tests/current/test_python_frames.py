"""The frames of conda-forge's CPythons."""
import pytest

from support import from_conda
from tools.frames.python import PythonChecks

PACKAGES = {"3.12": ["python=3.12"], "3.13": ["python=3.13"],
            "3.14": ["python=3.14", "python-gil", "pip", "setuptools", "pandas", "pyarrow-core"],
            "3.14t": ["python=3.14", "python-freethreading"]}


@pytest.fixture(scope="module", params=PACKAGES)
def python(request):
    return from_conda(*PACKAGES[request.param]) / "bin/python"


class TestCurrent(PythonChecks):
    pass
