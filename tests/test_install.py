"""`make install` leaves a tree that a host can build against through pkg-config."""
import shlex

import pytest

from support import ROOT, run

HOST = r"""
#include <jitlamp/jit.h>
#include <stdio.h>
#include <string.h>

static void print_name(const jitlamp_place *place, void *context)
{
    fprintf((FILE *)context, "%s+%u\n", place->name, place->offset);
}

int main(void)
{
    jitlamp_range range = {0x1000, 16};
    jitlamp_function function;
    memset(&function, 0, sizeof function);
    function.size = sizeof function;
    function.name = "answer";
    function.ranges = &range;
    function.range_count = 1;
    return jitlamp_jit_add(&function, NULL) || !jitlamp_jit_lookup(0x1005, print_name, stdout);
}
"""


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    return tmp_path_factory.mktemp("build")


@pytest.fixture(scope="module", params=["plain", "with a space"])
def prefix(request, build, tmp_path_factory):
    prefix = tmp_path_factory.mktemp("install") / request.param
    run("make", "-C", ROOT, "install", f"BUILD={build}", f"PREFIX={prefix}", env={"MAKEFLAGS": ""})
    return prefix


def pkg_config(prefix, *options):
    return shlex.split(
        run("pkg-config", *options, "jitlamp", env={"PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig"}))


def test_everything_is_there(prefix):
    headers = [path.relative_to(ROOT) for path in (ROOT / "include/jitlamp").iterdir()]
    for path in ["bin/jitlamp", "lib/libjitlamp.a", "lib/libjitlamp.so", "lib/libjitlamp.so.0",
                 "lib/pkgconfig/jitlamp.pc", *headers]:
        assert (prefix / path).is_file(), path
    assert "gdb" in run(prefix / "bin/jitlamp", "--help")
    [version] = pkg_config(prefix, "--modversion")
    assert f'JITLAMP_VERSION "{version}"' in (prefix / "include/jitlamp/base.h").read_text()


@pytest.mark.parametrize("compiler", ["gcc -xc -std=c99", "g++ -xc++ -std=c++11"])
@pytest.mark.parametrize("is_static", [False, True], ids=["shared", "static"])
def test_a_host_builds_and_runs(prefix, compiler, is_static, tmp_path):
    host = tmp_path / "host"
    if is_static:
        libraries = ["-Wl,-Bstatic", *pkg_config(prefix, "--static", "--libs"), "-Wl,-Bdynamic"]
    else:
        libraries = [*pkg_config(prefix, "--libs"), f"-Wl,-rpath,{prefix}/lib"]
    run(*compiler.split(), "-Wall", "-Wextra", "-Wpedantic", "-Werror", "-s", "-o", host, "-",
        *pkg_config(prefix, "--cflags"), *libraries, input=HOST)
    assert run(host) == "answer+5\n"
    assert ("libjitlamp.so.0" in run("readelf", "-d", host)) != is_static
    # The host is stripped, so these are all that a debugger has.
    exported = run("nm", "-D", "--defined-only", host)
    for name in ("__jit_debug_descriptor", "__jit_debug_register_code", "jitlamp_debugger_hook",
                 "jitlamp_debugger_state"):
        assert (name in exported) == is_static
