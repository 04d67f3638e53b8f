/* The machine code of LuaJIT's interpreter on x86-64. */
#ifndef JITLAMP_LUA_LUAJIT_INTERPRETER_H
#define JITLAMP_LUA_LUAJIT_INTERPRETER_H

#include "luajit/layout.h"

typedef struct interpreter {
    const uint8_t *start;
    const uint8_t *end;
    int32_t dispatch;       /* the offset of the table that r14 points to, from the global state */
    int32_t running_thread; /* the offset of a pointer to that, from r14 */
} interpreter;

/* For a C function that the interpreter has called in `running`. False if its frame or its code is
 * not as known. */
bool interpreter_find(interpreter *found, const lua_thread *running);

/* Gives perf's dump the frame rules that LuaJIT's own unwind table lacks. */
void interpreter_describe_to_perf(const interpreter *interpreter);

/* Has a stock gdb end a backtrace where that table would give it wrong callers. */
void interpreter_describe_to_gdb(const interpreter *interpreter);

#endif
