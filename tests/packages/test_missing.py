"""What is missing stops the build, with its name and how to get it."""
import shutil

import pytest

from packages.drive import make
from support import ROOT, run


def programs_in(directory, links=(), **scripts):
    directory.mkdir()
    for name in links:
        (directory / name).symlink_to(shutil.which(name))
    for name, text in scripts.items():
        path = directory / name.replace("_", "-")
        path.write_text(f"#!/bin/sh\n{text}\n")
        path.chmod(0o755)
    return {"PATH": str(directory)}


@pytest.mark.parametrize("present, message", [
    ([], "cc is missing. On Debian, run as root: apt-get install gcc libc6-dev\n"),
    (["cc"], "cmake is missing. On Debian, run as root: apt-get install cmake\n")])
def test_a_program(tmp_path, present, message):
    env = {"CC": "cc", **programs_in(tmp_path / "bin", present)}
    assert message in make(ROOT, f"BUILD={tmp_path}/build", env=env, status=2)


@pytest.mark.parametrize("kind, message", [("LIBRARY", "libdeflate is missing"),
                                           ("INCLUDE", "<libdeflate.h> is missing")])
def test_a_library_or_its_header(tmp_path, kind, message):
    output = " ".join(run("cmake", "-S", ROOT, "-B", tmp_path, f"-DCMAKE_FIND_ROOT_PATH={tmp_path}",
                          f"-DCMAKE_FIND_ROOT_PATH_MODE_{kind}=ONLY", status=1).split())
    assert f"{message}. On Debian, run as root: apt-get install libdeflate-dev" in output


def ensure_build(tmp_path, status, **scripts):
    """On a system that lacks only cmake."""
    env = programs_in(tmp_path / "bin", ["tr", "sort", "xargs", "echo", "sh"],
                      dpkg_query='[ "$4" = cmake ] || echo installed',
                      apt_get='echo "ran apt-get $*"', **scripts)
    return run(ROOT / "scripts/ensure-packages", "build", env=env, status=status).splitlines()


def test_without_root_the_one_command_that_needs_it_is_printed(tmp_path):
    assert ensure_build(tmp_path, 1, id="echo 1000") == [
        "Some Debian packages are missing. Run this as root, and then try again:",
        "  apt-get update && DEBIAN_FRONTEND=noninteractive apt-get install -y "
        "--no-install-recommends cmake"]


def test_so_it_is_if_sudo_refuses(tmp_path):
    *_, advice, command = ensure_build(tmp_path, 1, id="echo 1000", sudo="exit 1")
    assert "Run this as root" in advice and command.endswith(" cmake")


def test_root_is_told_before_anything_is_installed(tmp_path):
    assert ensure_build(tmp_path, 0, id="echo 0") == [
        "Installing the Debian packages that are missing: cmake", "ran apt-get update",
        "ran apt-get install -y --no-install-recommends cmake"]
