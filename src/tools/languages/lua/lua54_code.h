/* Lines and names from Lua 5.4's prototypes. */
#ifndef JITLAMP_TOOLS_LANGUAGES_LUA_LUA54_CODE_H
#define JITLAMP_TOOLS_LANGUAGES_LUA_LUA54_CODE_H

#include "tools/languages/lua/frames.h"

/* No text unless the object is a string. */
lua_text lua54_string(process *process, uint64_t address);

/* The register whose function the frame's current instruction calls, or -1. */
int lua54_called_register(process *process, const lua_frame *frame);

/* These two are for lua_dialect. */
lua_location lua54_locate(lua_reading *reading, const lua_frame *frame);
lua_text lua54_name(lua_reading *reading, const lua_frame *frame, const lua_frame *caller);

#endif
