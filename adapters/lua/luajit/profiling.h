#ifndef JITLAMP_LUA_LUAJIT_PROFILING_H
#define JITLAMP_LUA_LUAJIT_PROFILING_H

#include "luajit/interpreter.h"

/* Starts the files that JITLAMP_PERF asks for, or raises an error. */
void profiling_start(lua_State *state);

/* Describes the interpreter, once for each dump. The child of a fork has a dump of its own. */
void profiling_describe(const interpreter *interpreter);

#endif
