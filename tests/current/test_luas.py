"""The Lua modules, built with Debian's headers, in conda-forge's runtimes."""
import pytest

from adapters.lua.drive import PROGRAMS, SNAPSHOT, Runtime, callers_of_an_exit, heap, renamed
from support import JITLAMP, from_conda


@pytest.mark.parametrize("package, program, abi, slack", [
    ("lua=5.4.8", "lua", "5.4", 0), ("luajit-openresty=2.1_20260415", "luajit", "5.1", 2000)])
@pytest.mark.parametrize("kind", ["closures", "code", "coroutines", "native"])
def test_the_total_is_the_collectors(package, program, abi, slack, kind, tmp_path):
    runtime = Runtime(str(from_conda(package) / "bin" / program), abi)
    counted = int(runtime.run(PROGRAMS / "mixture.lua", kind, 3000, tmp_path / "heap"))
    assert 0 <= counted - heap("summary", tmp_path / "heap")["total_size"] <= slack


def test_gdb_unwinds_from_an_exit_stub_and_from_the_handler():
    runtime = Runtime(str(from_conda("luajit-openresty=2.1_20260415") / "bin/luajit"), "5.1")
    assert callers_of_an_exit(runtime, [JITLAMP, "gdb"]) == ["lua_pcall", "lua_pcall"]


def test_the_next_series_is_refused_by_name_and_by_layout(tmp_path):
    prefix = from_conda("lua=5.5")
    assert "is for Lua 5.4, and not for Lua 5.5" in Runtime(str(prefix / "bin/lua"), "5.4").run(
        "-e", SNAPSHOT, cwd=tmp_path, status=1)
    assert "Lua 5.4.9 has a layout that is not known" in renamed(
        prefix / "bin/lua", "5.4.9", tmp_path).run(
            "-e", SNAPSHOT, cwd=tmp_path, status=1, env={"LD_LIBRARY_PATH": str(prefix / "lib")})
