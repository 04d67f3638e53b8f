"""Panics of a current Rust, whose layouts differ from those of Debian's."""
import pytest

from support import from_conda
from tools.crash import panics
from tools.crash.causes import crash, message


@pytest.fixture(scope="module")
def rustc():
    return from_conda("rust") / "bin/rustc"


@pytest.mark.parametrize("flags", ["-g --edition=2015", "-O --edition=2021",
                                   "-O -Clto=fat -Cstrip=debuginfo --edition=2021"])
def test_a_panic_that_aborts(rustc, flags, tmp_path):
    panics.check_aborting_builds(rustc, flags, tmp_path)


def test_panics_that_unwind(rustc, tmp_path):
    program = panics.check_unwinding_build(rustc, tmp_path)
    assert message(crash([program, "drop"], tmp_path), "text") == (
        "panic in a destructor during cleanup",)
    assert message(crash([program, "c"], tmp_path), "text") == (
        "panic in a function that cannot unwind",)
