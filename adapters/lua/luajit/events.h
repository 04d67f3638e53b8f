#ifndef JITLAMP_LUA_LUAJIT_EVENTS_H
#define JITLAMP_LUA_LUAJIT_EVENTS_H

#include <lua.h>

/* From now on, registers every trace that the state compiles. The `jit` module is on top of the
 * stack. An error names `release`. */
void events_attach(lua_State *state, const char *release);

#endif
