"""`make install` leaves a tree that a host can build against through pkg-config."""
import re
import shlex

import pytest

from support import ROOT, run

HOST = r"""
#include <jitlamp/jit.h>
#include <stdio.h>
#include <string.h>

static void print_name(void *context, const jitlamp_place *place)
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
    run("make", "-C", ROOT, "install", f"BUILD={build}", f"PREFIX={prefix}", env={"MAKEFLAGS": ""},
        timeout=900)
    return prefix


def pkg_config(prefix, *options, package="jitlamp"):
    return shlex.split(
        run("pkg-config", *options, package, env={"PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig"}))


def test_everything_is_there(prefix):
    headers = [path.relative_to(ROOT) for path in (ROOT / "include/jitlamp").iterdir()]
    for path in ["bin/jitlamp", "lib/libjitlamp.a", "lib/libjitlamp.so", "lib/libjitlamp.so.0",
                 "lib/lua/5.1/jitlamp.so", "lib/lua/5.4/jitlamp.so",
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


@pytest.mark.parametrize("compiler", ["gcc -xc -std=c99", "g++ -xc++ -std=c++11"])
def test_the_manuals_profiler_and_the_drop_ins_work(prefix, compiler, tmp_path):
    source = re.search(r"```c\n(.*?)```", (ROOT / "docs/symbolizing.md").read_text(), re.S)[1]
    profiler = tmp_path / "profiler"
    run(*compiler.split(), "-Wall", "-Wextra", "-Wpedantic", "-Werror", "-g", "-o", profiler, "-",
        *pkg_config(prefix, "--cflags", "--libs", package="jitlamp-tools"),
        f"-Wl,-rpath,{prefix}/lib", input=source)
    address = re.search(r"(\w+) T main", run("nm", profiler))[1]
    assert re.fullmatch(r"main .*<stdin>:\d+\n", run(profiler, profiler, address))
    for name in ("addr2line", "llvm-symbolizer"):
        assert run(prefix / "libexec/jitlamp" / name, "-fe", profiler,
                   f"0x{address}").startswith("main\n")
