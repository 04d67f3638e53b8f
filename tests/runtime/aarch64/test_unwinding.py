"""Exceptions and a crash handler's backtrace on AArch64, under qemu-user."""
import re

import pytest

from support import BUILD, ROOT, run

SYSTEM = "/usr/aarch64-linux-gnu"


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    path = tmp_path_factory.mktemp("unwinding") / "host"
    run("clang-19", "--target=aarch64-linux-gnu", "-O2", "-rdynamic", f"-I{ROOT}/include", "-o",
        path, ROOT / "tests/runtime/aarch64/unwinding.cpp", BUILD / "libjitlamp.a",
        f"{SYSTEM}/lib/libstdc++.so.6", "-lgcc_s")
    return path


def test_a_throw_arrives_with_its_registers(host):
    assert run("qemu-aarch64", "-L", SYSTEM, host, "throw") == ""


@pytest.mark.parametrize("mode, start", [("trap", []), ("null", ["??"])])
def test_a_handlers_backtrace_passes_through_generated_code(host, mode, start):
    output = run("qemu-aarch64", "-L", SYSTEM, host, mode)
    assert re.findall(r"(?m)^#\d+ +\w+ (\S+)", output) == [
        *start, "inner", "outer", "main", "??", "__libc_start_main", "_start"], output
    assert "no frame rules" not in output
