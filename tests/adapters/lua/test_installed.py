"""The module outside the checkout: from CMake and from luarocks, on a real program, and in the
wrong runtimes."""
import shutil

import pytest

from adapters.lua.drive import LUA, LUAJIT, PROGRAMS, SNAPSHOT, Runtime, heap, renamed
from devtools.oracle import analyse
from support import BUILD, ROOT, run

LINT = ["--no-config", "--no-color", "/usr/share/lua/5.1/luacheck/stages"]


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("prefix") / "with a space"
    run("cmake", "--install", BUILD / "adapters/lua", "--prefix", prefix)
    return prefix


def test_luacheck_says_the_same_and_devtools_loads_its_heap(runtime, prefix, tmp_path):
    plain = runtime.run("/usr/bin/luacheck", *LINT, cwd=tmp_path)
    report, _, counted = runtime._replace(prefix=prefix).run(
        "-ljitlamp", PROGRAMS / "lint.lua", "heap", *LINT, cwd=tmp_path)[:-1].rpartition("\n")
    assert report + "\n" == plain and "0 errors in" in report

    found = analyse(BUILD, "summary", tmp_path / "heap")
    assert found["total_size"] == heap("summary", tmp_path / "heap")["total_size"]
    assert abs(found["total_size"] - int(counted)) <= (0 if runtime == LUA else 2000)
    assert {"Parser", "Option"} <= {each["name"] for each in found["classes"]}


def luarocks(version, tree, **options):
    return run("luarocks", "--lua-version", version, "--tree", tree, "make",
               "adapters/lua/jitlamp-scm-1.rockspec", "CFLAGS=-O0", cwd=ROOT, **options)


def test_luarocks_builds_it(runtime, tmp_path):
    luarocks(runtime.abi, tmp_path)
    runtime._replace(prefix=tmp_path).run("-e", SNAPSHOT, cwd=tmp_path)
    assert heap("summary", tmp_path / "heap")["nodes"] > 100


@pytest.mark.parametrize("program, abi, name", [
    ("lua5.1", "5.1", "Lua 5.1"), ("lua5.1", "5.4", "Lua 5.1"), ("lua5.3", "5.4", "Lua 5.3.6"),
    ("luajit", "5.4", "a Lua that does not export lua_ident")])
def test_another_runtime_is_refused_by_name(program, abi, name):
    output = Runtime(program, abi).run("-ljitlamp", "-e", "", status=1)
    assert "jitlamp: this module is for" in output and f"and not for {name}" in output


@pytest.mark.parametrize("name", ["LuaJIT 2.1.2000000000", "LuaJIT 2.1.ROLLING"])
@pytest.mark.parametrize("compiler", ["-jon", "-joff"])
def test_a_luajit_is_accepted_whatever_its_name(name, compiler, tmp_path):
    LUAJIT.run(compiler, "-e", f"jit.version = '{name}'", "-e", SNAPSHOT, cwd=tmp_path)
    assert heap("summary", tmp_path / "heap")["nodes"] > 100


def test_a_lua_is_accepted_whatever_its_release(tmp_path):
    renamed(shutil.which("lua5.4"), "5.4.9", tmp_path).run("-e", SNAPSHOT, cwd=tmp_path)
    assert heap("summary", tmp_path / "heap")["nodes"] > 100


def test_a_lua_of_another_layout_is_refused_whatever_its_release(tmp_path):
    assert "this build of Lua 5.4.4 has a layout that is not known" in renamed(
        shutil.which("lua5.3"), "5.4.4", tmp_path).run("-e", SNAPSHOT, cwd=tmp_path, status=1)


def test_a_known_name_on_another_layout_is_refused():
    assert "this build of LuaJIT 2.1.0-beta3 has a layout that is not known" in Runtime(
        "lua5.1", "5.1").run("-e", "package.loaded.jit = {version = 'LuaJIT 2.1.0-beta3'}; "
                             "package.loaded['jit.opt'] = {}; "
                             "debug.getregistry()._PRELOAD = {['string.buffer'] = print}",
                             "-ljitlamp", status=1)
