/* LuaJIT's frames on the C stack of x86-64. */
#ifndef JITLAMP_LUA_LUAJIT_X86_64_H
#define JITLAMP_LUA_LUAJIT_X86_64_H

#include "luajit/interpreter.h"

#include <jitlamp/code.h>

#ifdef __x86_64__
#define HOST_IS_X86_64 true
#else
#define HOST_IS_X86_64 false
#endif

enum {
    X86_64_MAX_RULES = 9
};

/* Steps `*address`, which begins as a thread's c_frame, out of one call from C into Lua. Returns
 * where the interpreter had left off before that call, or NULL. */
const bytecode *x86_64_leave_call(uintptr_t *address);

/* `parent` is NULL for a root trace. Returns the number of rules. */
size_t x86_64_frame_rules(const trace *trace, const struct trace *parent,
                          jitlamp_frame_rule rules[X86_64_MAX_RULES]);

/* The same for a group of exit stubs. */
size_t x86_64_stub_rules(const interpreter *interpreter,
                         jitlamp_frame_rule rules[X86_64_MAX_RULES]);

#endif
