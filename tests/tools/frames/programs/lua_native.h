#ifndef JITLAMP_TESTS_FRAMES_LUA_NATIVE_H
#define JITLAMP_TESTS_FRAMES_LUA_NATIVE_H

#include <lua.h>

/* Sets the global `native`. */
int open_native(lua_State *state);

#endif
