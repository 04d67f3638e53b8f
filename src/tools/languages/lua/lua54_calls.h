/* Lua 5.4's calls in progress, and the native frames that run them. */
#ifndef JITLAMP_TOOLS_LANGUAGES_LUA_LUA54_CALLS_H
#define JITLAMP_TOOLS_LANGUAGES_LUA_LUA54_CALLS_H

#include "tools/languages/lua/runtime.h"

bool lua54_may_be_interpreter(const module *module, const code_rules *code);

void lua54_read_thread(lua_reading *reading, const lua_runtime *lua);

#endif
