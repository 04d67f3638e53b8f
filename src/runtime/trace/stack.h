/* The calling thread's own stack. Only there does the order of two addresses say which frame is
 * inside the other, and only there is an old frame sure to be readable. Signal-safe. */
#ifndef JITLAMP_RUNTIME_TRACE_STACK_H
#define JITLAMP_RUNTIME_TRACE_STACK_H

#include "base/internal.h"

#include <stdbool.h>
#include <stdint.h>

typedef struct stack_extent {
    uintptr_t low;
    uintptr_t size; /* 0 if it is unknown */
    bool was_sought;
} stack_extent;

#define stack_holds(stack, address) ((uintptr_t)(address) - (stack)->low < (stack)->size)

/* When tracing starts. Not signal-safe. */
void stack_prepare(void) INTERNAL(stack_prepare);

/* These two do nothing the second time. */
void stack_find(stack_extent *stack) INTERNAL(stack_find);
void stack_find_alternate(stack_extent *stack) INTERNAL(stack_find_alternate);

/* An alternate stack for signals may be an array on the thread's own. */
bool stack_is_alternate(void) INTERNAL(stack_is_alternate);

#endif
