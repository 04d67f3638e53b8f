/* LuaJIT's calls in progress, and the native frames that run them. */
#ifndef JITLAMP_TOOLS_LANGUAGES_LUA_LUAJIT_CALLS_H
#define JITLAMP_TOOLS_LANGUAGES_LUA_LUAJIT_CALLS_H

#include "tools/languages/lua/runtime.h"

void luajit_read_thread(lua_reading *reading, const luajit_vm *vm);

#endif
