"""two_runtimes.py LIBRARY: Python calls Lua, which calls Python, which calls Lua again."""
import ctypes
import sys

SCRIPT = b"""local function lua_outer() to_python() end
function lua_inner() io.write("ready\\n") io.flush() io.read() end
lua_outer()"""

lua = ctypes.CDLL(sys.argv[1])
lua.luaL_newstate.restype = ctypes.c_void_p
state = ctypes.c_void_p(lua.luaL_newstate())


def run(source):
    assert not lua.luaL_loadstring(state, source)
    if hasattr(lua, "lua_pcallk"):
        assert not lua.lua_pcallk(state, 0, 0, 0, None, None)
    else:
        assert not lua.lua_pcall(state, 0, 0, 0)


@ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p)
def python_inner(_):
    run(b"lua_inner()")
    return 0


def python_outer():
    run(SCRIPT)


lua.luaL_openlibs(state)
lua.lua_pushcclosure(state, python_inner, 0)
if hasattr(lua, "lua_setglobal"):
    lua.lua_setglobal(state, b"to_python")
else:
    lua.lua_setfield(state, -10002, b"to_python")  # LUA_GLOBALSINDEX
python_outer()
