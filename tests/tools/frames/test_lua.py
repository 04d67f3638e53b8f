"""Debian's LuaJIT and Lua 5.4, which are stripped."""
import pytest

from support import run
from tools.frames.judge import is_in_order, merged
from tools.frames.lua import (BUILT, WAITING, Lua, LuaChecks, LuaJitChecks, check_refusal, look_at,
                              lua_functions)
from tools.stack.looks import Target, look

LUAJIT = Lua("/usr/bin/luajit", "libluajit-5.1.so.2", "luajit")
LUA54 = Lua("/usr/bin/lua5.4", "liblua5.4.so.0", "lua54")


class TestLuaJit(LuaJitChecks):
    @pytest.fixture
    def lua(self):
        return LUAJIT


class TestLua54(LuaChecks):
    @pytest.fixture
    def lua(self):
        return LUA54


@pytest.mark.parametrize("kind", ["luajit", "lua54"])
@pytest.mark.parametrize("host", ["host", "stripped"])
def test_a_host_with_a_state_in_each_thread(kind, host):
    """All but one wait for the lock of standard input."""
    for thread in look_at([BUILT / f"frames_{kind}_{host}", 3, WAITING, "callback"], threads=3):
        assert lua_functions(thread)[:2] == ["wait", "called_back"]
        assert lua_functions(thread)[3:] == ["run", "main chunk"]
        assert host == "stripped" or is_in_order(
            [("lua", "called_back"), ("native", "c_calls_back"), ("lua", "main chunk"),
             ("native", "run_script")], merged(thread))


@pytest.mark.parametrize("version", ["5.1", "5.3"])
def test_a_version_that_cannot_be_verified_gets_native_frames_and_the_reason(version):
    check_refusal(f"lua{version}", version)


def test_a_lua_that_cannot_be_read_and_is_not_running_is_not_missed(tmp_path):
    """The program waits on its way out, after it has closed Lua."""
    run("gcc", "-shared", "-fPIC", "-xc", "-", "-o", tmp_path / "wait.so", input="""
        #include <stdio.h>
        __attribute__((destructor)) void wait(void) { puts("ready"); fflush(0); getchar(); }""")
    with Target("env", f"LD_PRELOAD={tmp_path}/wait.so", "lua5.1", "-e", "x = 1") as target:
        assert not any("Lua" in each for each in look(target.pid, status=None)["missing"])
