"""Today's pprof, which asks llvm-symbolizer for JSON, and reads what `jitlamp profile` writes."""
import shutil

import pytest

from support import BUILD, from_conda, run
from tools import elf, matrix, profiles
from tools.answers import LLVM_SYMBOLIZER, ask
from tools.profile.pprof_checks import assert_pprof_agrees

MAIN = """\
package main

import ("github.com/google/pprof/driver"; "log")

func main() {
    if err := driver.PProf(&driver.Options{}); err != nil { log.Fatal(err) }
}
"""


@pytest.fixture(scope="module")
def pprof(tmp_path_factory):
    """Built from the copy in Go's sources. `go tool pprof` has a symbolizer of its own."""
    prefix, directory = from_conda("go-nocgo=1.26"), tmp_path_factory.mktemp("pprof")
    shutil.copytree(prefix / "go/src/cmd/vendor/github.com", directory / "src/github.com")
    (directory / "main.go").write_text(MAIN)
    run(prefix / "bin/go", "build", "-o", "pprof", "main.go", cwd=directory, timeout=600,
        env={"GO111MODULE": "off", "GOPATH": str(directory), "GOCACHE": str(BUILD / "go-cache"),
             "CGO_ENABLED": "0"})
    return directory / "pprof"


@pytest.mark.parametrize("case", ["gcc", "clang"])
def test_pprof_gets_the_same_names_lines_and_starts(pprof, case, tmp_path):
    program = matrix.program(case)
    scale = elf.symbol(program, "_ZN8geometry6Circle5scaleEi")
    profile = profiles.write(tmp_path / "cpu.prof", program,
                             range(scale.address + 1, scale.address + scale.size))
    ours, stock = (ask(pprof, "-raw", program, profile,
                       env={"PATH": f"{folder}:/usr/bin", "HOME": str(tmp_path)})
                   for folder in (LLVM_SYMBOLIZER.parent, "/usr/lib/llvm-19/bin"))
    assert ours == stock
    assert "geometry::Circle::scale" in ours.output and "shapes.cpp:" in ours.output


def test_pprof_reads_a_profile(pprof, tmp_path):
    assert_pprof_agrees([pprof], tmp_path)
