"""Names for the generated code of conda-forge's runtimes, running and in cores."""
import pytest

from support import from_conda
from tools.generated import runtimes
from tools.generated.running import PROGRAMS


@pytest.mark.parametrize("flag", ["--perf-basic-prof", "--perf-prof"])
def test_node(flag, tmp_path):
    runtimes.check_node(from_conda("nodejs=26") / "bin/node", flag, tmp_path)


@pytest.mark.parametrize("option", ["perf", "perf_jit"])
def test_cpython(option, tmp_path):
    runtimes.check_names(
        [from_conda("python=3.13") / "bin/python", "-X", option, PROGRAMS / "busy.py"],
        r"py::inner:.* < py::middle:.* < py::outer:.* < py::<module>:", tmp_path)


def test_ruby(tmp_path):
    ruby = [from_conda("ruby") / "bin/ruby", "--yjit"]
    runtimes.check_names([*ruby, "--yjit-perf", PROGRAMS / "busy.rb"], r"\[JIT] middle@", tmp_path)
    runtimes.check_remedy([*ruby, PROGRAMS / "busy.rb"], "--yjit-perf", tmp_path)


def test_java(tmp_path):
    runtimes.check_java(from_conda("openjdk") / "bin", tmp_path)
    runtimes.check_outdated_java_map(from_conda("openjdk") / "bin", tmp_path)


def test_erlang(tmp_path):
    runtimes.check_erlang(from_conda("erlang") / "bin", tmp_path)
