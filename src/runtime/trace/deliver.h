/* Handing an event to its destinations, on the slow path. The caller holds the lane. */
#ifndef JITLAMP_RUNTIME_TRACE_DELIVER_H
#define JITLAMP_RUNTIME_TRACE_DELIVER_H

#include "runtime/trace/hit.h"

/* For an event that does not nest in its thread's lane. The others have NULL for it. */
typedef struct coroutine_nesting {
    stack_position position; /* for an exit, `top` is the stack pointer */
    uint32_t number;         /* of the coroutine, or 0 */
    uint64_t printed;        /* spans around the event that were */
    uint64_t called_back;    /* likewise */
    bool is_late;            /* an exit whose entry did nest in a lane */
} coroutine_nesting;

/* Returns the span, if the hit begins one, with the destinations that its entry reached. */
open_span deliver_hit(lane *lane, const site *site, const hit *hit, uint32_t destinations,
                      const coroutine_nesting *nesting) INTERNAL(deliver_hit);

/* If the span has no `time`, its ticks give the duration. */
void deliver_exit(lane *lane, const open_span *span, uint64_t type, uint64_t value,
                  const coroutine_nesting *nesting) INTERNAL(deliver_exit);

/* Records that a coroutine's spans were skipped, as coroutine_unwind takes it. */
void deliver_unwinding(lane *lane, uintptr_t stack_pointer, uint64_t ticks)
    INTERNAL(deliver_unwinding);

#endif
