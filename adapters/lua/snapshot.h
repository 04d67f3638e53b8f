#ifndef JITLAMP_LUA_SNAPSHOT_H
#define JITLAMP_LUA_SNAPSHOT_H

#include <jitlamp/base.h>
#include <lua.h>

/* Writes the heap that `state` belongs to, and changes nothing in it. `flags` are the writer's. */
jitlamp_status snapshot_write(lua_State *state, const char *path, uint64_t flags,
                              jitlamp_error *error);

#endif
