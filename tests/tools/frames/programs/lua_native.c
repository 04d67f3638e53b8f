/* C functions between two Lua frames. */
#include "lua_native.h"

#include <lauxlib.h>

static int c_calls_back(lua_State *state)
{
    lua_call(state, 0, 0);
    return 0;
}

/* As an event loop does, it calls a function in another state than the one that called it. */
static int c_calls_in(lua_State *state)
{
    lua_State *other = lua_tothread(state, 1);
    lua_xmove(state, other, 1);
    return lua_pcall(other, 0, 0, 0);
}

static int c_stores(lua_State *state)
{
    *(volatile int *)lua_touserdata(state, 1) = 1;
    return 0;
}

int open_native(lua_State *state)
{
    static const luaL_Reg functions[] = {
        {"call_back", c_calls_back}, {"call_in", c_calls_in}, {"store", c_stores}, {NULL, NULL}};
    lua_newtable(state);
    luaL_setfuncs(state, functions, 0);
    lua_pushthread(state);
    lua_setfield(state, -2, "main");
    lua_setglobal(state, "native");
    return 0;
}
