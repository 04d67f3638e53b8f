"""The frames of conda-forge's Lua 5.4, and of OpenResty's LuaJIT."""
import pytest

from support import from_conda
from tools.frames.lua import Lua, LuaChecks, LuaJitChecks, check_refusal


class TestOpenResty(LuaJitChecks):
    @pytest.fixture(scope="class")
    def lua(self):
        prefix = from_conda("luajit-openresty=2.1_20260415")
        return Lua(prefix / "bin/luajit", prefix / "lib/libluajit-5.1.so", "luajit")


class TestLua54(LuaChecks):
    @pytest.fixture(scope="class")
    def lua(self):
        prefix = from_conda("lua=5.4.8")
        return Lua(prefix / "bin/lua", prefix / "lib/liblua.so", "lua54")


def test_the_next_series_gets_native_frames_and_the_reason():
    check_refusal(from_conda("lua=5.5") / "bin/lua", "5.5")
