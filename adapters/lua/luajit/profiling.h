#ifndef JITLAMP_LUA_LUAJIT_PROFILING_H
#define JITLAMP_LUA_LUAJIT_PROFILING_H

#include <lua.h>

/* Starts the files that JITLAMP_PERF asks for, or raises an error. */
void profiling_start(lua_State *state);

#endif
