/* Finds out whether the running Lua has the layout that layout.h describes. */
#ifndef JITLAMP_LUA_LUA54_SAMPLES_H
#define JITLAMP_LUA_LUA54_SAMPLES_H

#include <lua.h>

/* Call it in a new state, which it spoils. It returns a boolean. */
int samples_check(lua_State *state);

#endif
