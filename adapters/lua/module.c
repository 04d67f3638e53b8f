/* What require("jitlamp") returns. It calls only functions that every Lua from 5.1 on has, so that
 * the wrong one can load it and be told so. */
#include "runtime.h"
#include "snapshot.h"

#include <lauxlib.h>
#include <string.h>

/* Walks the table, since looking a field up could run a metamethod or the collector. */
static uint64_t read_options(lua_State *state, int argument)
{
    uint64_t flags = 0;
    if (lua_isnoneornil(state, argument))
        return flags;
    luaL_checktype(state, argument, LUA_TTABLE);
    for (lua_pushnil(state); lua_next(state, argument); lua_settop(state, -2)) {
        const char *name = lua_type(state, -2) == LUA_TSTRING ? lua_tostring(state, -2) : "?";
        if (strcmp(name, "omit_strings") != 0)
            luaL_argerror(state, argument, lua_pushfstring(state, "unknown option '%s'", name));
        if (lua_toboolean(state, -1))
            flags |= JITLAMP_HEAP_OMIT_STRINGS;
    }
    return flags;
}

static int heap_snapshot(lua_State *state)
{
    size_t length = 0;
    luaL_checktype(state, 1, LUA_TSTRING);
    const char *path = lua_tolstring(state, 1, &length);
    luaL_argcheck(state, strlen(path) == length, 1, "the path has a zero byte");
    jitlamp_error error;
    if (snapshot_write(state, path, read_options(state, 2), &error))
        return luaL_error(state, "jitlamp: %s", error.message);
    lua_settop(state, 1);
    return 1;
}

JITLAMP_API int luaopen_jitlamp(lua_State *state);

int luaopen_jitlamp(lua_State *state)
{
    runtime_open(state);
    lua_createtable(state, 0, 2);
    lua_pushcfunction(state, heap_snapshot);
    lua_setfield(state, -2, "heap_snapshot");
    lua_pushstring(state, JITLAMP_VERSION);
    lua_setfield(state, -2, "version");
    return 1;
}
