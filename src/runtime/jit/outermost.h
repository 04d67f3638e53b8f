/* Ends a stock gdb's backtraces in native code whose own unwind table is wrong. */
#ifndef JITLAMP_JIT_OUTERMOST_H
#define JITLAMP_JIT_OUTERMOST_H

#include "base/internal.h"

#include <jitlamp/jit.h>

typedef struct outermost_part {
    const char *name;
    jitlamp_range range;
} outermost_part;

/* It has effect only once, and only if the parts lie above the program's entry point, as they do in
 * the usual layouts. It takes the registry's lock. */
void outermost_declare(const outermost_part *parts, size_t count) INTERNAL(outermost_declare);

#endif
