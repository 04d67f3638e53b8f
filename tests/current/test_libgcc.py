"""The unwinder's tests, on the versions of libgcc that keep a tree. 13.3 and 14.2 lose part of a
range that lies across the start of a removed one."""
import functools

import pytest

from support import BUILD, from_conda, run

THROW_HOST = BUILD / "tests/listeners/throw_host"


@pytest.fixture(scope="module", params=["13.3", "14.2", "16"])
def run_on_libgcc(request, tmp_path_factory):
    """Runs a program with that libgcc, and with the system's other libraries."""
    library = tmp_path_factory.mktemp("libgcc") / "libgcc_s.so.1"
    library.symlink_to(from_conda(f"libgcc={request.param}") / "lib" / library.name)
    env = {"LD_LIBRARY_PATH": str(library.parent)}
    assert f"=> {library} " in run("ldd", THROW_HOST, env=env)
    return functools.partial(run, env=env)


@pytest.mark.parametrize("program", ["runtime_test_libgcc", "runtime_test_unwinder"])
def test_every_address_has_its_frame_rules(run_on_libgcc, program):
    assert "PASSED" in run_on_libgcc(BUILD / "tests/runtime" / program)


@pytest.mark.parametrize("mode", ["reuse", "churn", "beside-another-jit", "cancel"])
def test_throws_arrive(run_on_libgcc, mode):
    assert run_on_libgcc(THROW_HOST, mode) == ""


def test_a_backtrace_passes_through_generated_code(run_on_libgcc):
    assert "outer at outer.src:3" in run_on_libgcc(THROW_HOST, "plain")
