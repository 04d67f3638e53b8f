/* Walking one thread's stack. A frame is shown only if a rule, and not a search of the stack, leads
 * to it; otherwise the walk stops, and says why. */
#ifndef JITLAMP_TOOLS_CRASH_STACK_H
#define JITLAMP_TOOLS_CRASH_STACK_H

#include "tools/crash/locations.h"

typedef struct stack_frame {
    uint64_t pc;
    const location *location; /* of the call, if `pc` is a return address */
    unwind_method method;
} stack_frame;

/* All zeros to begin. */
typedef struct stack {
    VECTOR(stack_frame) frames; /* innermost first */
    const char *stop;           /* why it ends early, or NULL */
    signal_info handled;        /* the fault whose handler the thread was in, if that is known */
} stack;

/* `budget` is the frames that may still be taken, by all threads together. */
void stack_walk(stack *stack, locations *locations, const registers *top, uint64_t *budget);

#endif
