/* The exit stubs of x86-64. A guard that fails jumps to one, which pushes the exit's number and
 * jumps to LuaJIT's exit handler. All traces of a state share them, in groups of 32. */
#ifndef JITLAMP_LUA_LUAJIT_STUBS_H
#define JITLAMP_LUA_LUAJIT_STUBS_H

#include "luajit/interpreter.h"

enum {
    MOST_STUB_GROUPS = 16
};

/* The compiler's array of the groups, in which NULL follows the last; or NULL if it is not found.
 * `newest` has just been compiled. */
const uint8_t *const *stubs_find_groups(const interpreter *interpreter, const global *global,
                                        const trace *newest);

size_t stubs_group_size(const uint8_t *group);

#endif
