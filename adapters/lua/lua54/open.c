/* Accepts any Lua 5.4 whose sample objects have the layout that layout.h describes. The series is
 * checked by name, because another series has other functions and constants in its interface. */
#include "lua54/samples.h"
#include "runtime.h"

#include <lauxlib.h>
#include <string.h>

/* Weak, so that another Lua can load the module and be refused by name. */
#pragma weak lua_ident
#pragma weak lua_pcallk

/* lua_ident reads "$LuaVersion: Lua 5.4.4  Copyright ...". */
static const char *push_release(lua_State *state)
{
    const char *volatile identity = lua_ident;
    const char *name = identity ? strstr(identity, ": Lua ") : NULL;
    if (name)
        lua_pushlstring(state, name + 2, 4 + strcspn(name + 6, " "));
    else
        lua_pushstring(state, "a Lua that does not export lua_ident");
    return lua_tostring(state, -1);
}

/* The samples have a state of their own, where no finalizer or hook of the program disturbs them.
 */
static bool layout_is_as_known(lua_State *host)
{
    lua_State *state = luaL_newstate();
    int status = LUA_ERRMEM;
    bool is_known = false;
    if (state) {
        lua_pushcfunction(state, samples_check);
        status = lua_pcall(state, 0, 1, 0);
        is_known = status == LUA_OK && lua_toboolean(state, -1);
        lua_close(state);
    }
    if (status == LUA_ERRMEM)
        luaL_error(host, "jitlamp: not enough memory");
    return is_known;
}

void runtime_open(lua_State *state)
{
    static const char series[] = "Lua 5.4.";
    const char *name = push_release(state);
    if (strncmp(name, series, sizeof series - 1) != 0)
        luaL_error(state, "jitlamp: this module is for Lua 5.4, and not for %s", name);
    if (!layout_is_as_known(state))
        luaL_error(state, "jitlamp: this build of %s has a layout that is not known", name);
    lua_pop(state, 1);
}
