"""Lua's frames: luacheck against its own traceback, and stops at any instruction."""
import os
from pathlib import Path

from measure import absent, from_conda
from stack_languages import PROGRAMS, at_random, judged
from tools.frames.lua import known_calls
from tools.stack.looks import Target


def frames(build: Path) -> None:
    print("\nLua's frames")
    luas = {"LuaJIT": "luajit", "Lua 5.4": "lua5.4",
            "OpenResty's": from_conda(build, "luajit-openresty=2.1_20260415", "luajit",
                                      "BENCH_LUAJIT")}
    for label, lua in luas.items():
        if not lua:
            absent("OpenResty's LuaJIT", "install micromamba, or name one in BENCH_LUAJIT")
            continue
        judged(f"luacheck on {label}", [lua, PROGRAMS / "check.lua"], "lua")
        with Target(lua, PROGRAMS / "check.lua", env={**os.environ, "UNJUDGED": "1"}) as target:
            at_random(f"luacheck on {label}", target.pid, "lua", "main chunk")
        with Target(lua, PROGRAMS / "calls.lua") as target:
            at_random(f"a known call graph on {label}", target.pid, "lua", "main chunk",
                      calls=known_calls())
