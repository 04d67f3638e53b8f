/* What the module's files for Lua 5.4 share. */
#ifndef JITLAMP_LUA_LUA54_LAYOUT_H
#define JITLAMP_LUA_LUA54_LAYOUT_H

#include "format/lua54.h"
#include "runtime.h"

struct vm {
    const global *global;
};

static inline const void *slot_object(const lua_slot *slot)
{
    return slot->tag & TAG_IS_OBJECT ? slot->payload.object : NULL;
}

size_t thread_size(const lua_thread *thread);
void thread_references(const lua_thread *thread, visitor *visitor);

#endif
