/* Finds out whether the running LuaJIT's functions, cdata and traces are as the module reads them.
 */
#ifndef JITLAMP_LUA_LUAJIT_SAMPLES_H
#define JITLAMP_LUA_LUAJIT_SAMPLES_H

#include <lua.h>

/* Call it in a new state, which it spoils, once global_tail_of works. Its argument says whether it
 * may compile a trace. It returns a boolean. */
int samples_check(lua_State *state);

#endif
