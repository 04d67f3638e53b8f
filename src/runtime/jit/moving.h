/* Takes a stock debugger's breakpoints out of code that the host has copied. */
#ifndef JITLAMP_JIT_MOVING_H
#define JITLAMP_JIT_MOVING_H

#include "runtime/code/function.h"

/* Before the function moves to `copies`, with the registry's lock held. It does nothing unless a
 * stock debugger is attached, and leaves the registry as it was. */
void moving_repair_copy(const code_function *function, const jitlamp_range *copies)
    INTERNAL(moving_repair_copy);

#endif
