/* Keeps a stock gdb's breakpoints on a function that is freed, until it is compiled again. Callers
 * hold the registry's lock. */
#ifndef JITLAMP_JIT_PLACEHOLDER_H
#define JITLAMP_JIT_PLACEHOLDER_H

#include "runtime/code/function.h"

/* Before gdb is told that the function has gone. With no memory, it does nothing. */
void placeholder_add(const code_function *freed) INTERNAL(placeholder_add);

/* The same, for a function that is gone only for a moment. This one stays even if gdb puts no
 * breakpoint in it yet, as for `break *NAME`, which has only one location. */
void placeholder_lend(const code_function *function) INTERNAL(placeholder_lend);

/* After gdb is told of the function. */
void placeholder_remove(const code_function *added) INTERNAL(placeholder_remove);

/* The gdb that had them has left. */
void placeholder_forget(void) INTERNAL(placeholder_forget);

/* Takes them all away, and frees their memory. */
void placeholder_release(void) INTERNAL(placeholder_release);

#endif
