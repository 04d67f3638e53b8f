/* What a span's entry returns, and its exit gives back.
 *
 * A coroutine can take an open span to another thread, or share a stack with others, so no list of
 * ours is sure to have the span at its exit. The token therefore holds all that the exit needs:
 * when the span began, and which destinations got its entry. The host keeps it in the span's own
 * frame. */
#ifndef JITLAMP_RUNTIME_TRACE_TOKEN_H
#define JITLAMP_RUNTIME_TRACE_TOKEN_H

#include <stdint.h>

/* The low bits of the ticks, which tell durations of up to a year apart. */
#define TOKEN_TICKS ((UINT64_C(1) << 57) - 1)
/* The span is on no thread's own stack, or is loose; so it is in no lane. */
#define TOKEN_IN_COROUTINE (UINT64_C(1) << 57)
#define TOKEN_IS_LOOSE (UINT64_C(1) << 58)
/* With this bit alone, it is of a span that no destination got. */
#define TOKEN_EMPTY (UINT64_C(1) << 63)

#define TOKEN_OF(ticks, destinations)                                                              \
    (TOKEN_EMPTY | (uint64_t)(destinations) << 59 | ((ticks) & TOKEN_TICKS))
#define TOKEN_DESTINATIONS(token) ((uint32_t)((token) >> 59 & 15))
#define TOKEN_HAS_TICKS(token, ticks) (!(((token) ^ (ticks)) & TOKEN_TICKS))

/* The ticks in full, given a time that is near. Another core's may be a little behind. */
#define TOKEN_FULL_TICKS(token, now) ((now) - (uint64_t)((int64_t)(((now) - (token)) << 7) >> 7))

#endif
