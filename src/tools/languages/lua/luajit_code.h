/* Lines and names from LuaJIT's prototypes. */
#ifndef JITLAMP_TOOLS_LANGUAGES_LUA_LUAJIT_CODE_H
#define JITLAMP_TOOLS_LANGUAGES_LUA_LUAJIT_CODE_H

#include "tools/languages/lua/frames.h"

/* The prototype that has the bytecode at an address, with that as its position. It is a frame of C
 * for the header of a built-in, and a damaged one if there is no bytecode there. */
lua_frame luajit_frame_at(lua_reading *reading, uint64_t address);

/* These two are for lua_dialect. */
lua_location luajit_locate(lua_reading *reading, const lua_frame *frame);
lua_text luajit_name(lua_reading *reading, const lua_frame *frame, const lua_frame *caller);

#endif
