/* What the module's files for LuaJIT share. */
#ifndef JITLAMP_LUA_LUAJIT_LAYOUT_H
#define JITLAMP_LUA_LUAJIT_LAYOUT_H

#include "format/luajit.h"
#include "runtime.h"

static inline const global *global_of(lua_State *state)
{
    return ((const lua_thread *)state)->global;
}

const global_tail *global_tail_of(const global *global);

struct vm {
    const global *global;
    const global_tail *tail;
    size_t size;
    const trace *traces[UINT16_MAX + 1]; /* by number */
};

void thread_references(const lua_thread *thread, visitor *visitor);

#endif
