/* Lua 5.4's traceback prefers the name that a function has in a loaded module, as "string.rep". */
#ifndef JITLAMP_TOOLS_LANGUAGES_LUA_LUA54_EXPORTS_H
#define JITLAMP_TOOLS_LANGUAGES_LUA_LUA54_EXPORTS_H

#include "tools/languages/lua/runtime.h"

/* For lua_dialect. */
const char *lua54_exported_name(lua_reading *reading, const lua_frame *frame);

void lua54_exports_release(lua54_exports *exports);

#endif
