/* Hits that are not on their thread's own stack, on the slow path.
 *
 * A ring gets such a hit with its position on the stack, and the reader works out how it nests.
 * Printing and the callback cannot wait for that, and jitlamp_trace_exit has no token. So for those
 * the spans are also kept in one coroutine_set, under the output lock. The caller holds the lane.
 */
#ifndef JITLAMP_RUNTIME_TRACE_COROUTINES_H
#define JITLAMP_RUNTIME_TRACE_COROUTINES_H

#include "runtime/trace/hit.h"

/* Whether any coroutine has been traced since tracing started. */
bool coroutines_were_traced(void) INTERNAL(coroutines_were_traced);

/* Ends the spans that the hit shows to have gone, and then delivers it. Returns a span's token. */
uint64_t coroutine_hit(lane *lane, const site *site, const hit *hit, uint32_t destinations)
    INTERNAL(coroutine_hit);

/* For an exit whose span is not in the lane. */
void coroutine_exit(lane *lane, const span_exit *exit) INTERNAL(coroutine_exit);

/* Ends the spans of the coroutine at that address which began at `ticks` or later. With no
 * address, it ends those of every coroutine. */
void coroutine_unwind(lane *lane, uintptr_t stack_pointer, uint64_t ticks)
    INTERNAL(coroutine_unwind);

#endif
