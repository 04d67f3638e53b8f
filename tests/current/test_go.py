"""The tests of Go's default builds, with conda-forge's Go."""
import pytest

from support import from_conda
from tools.crash.test_go import *  # noqa: F401, F403


@pytest.fixture(scope="module")
def go():
    return from_conda("go-nocgo=1.26") / "bin" / "go"
