/* Which coroutine a hit belongs to, judged by where its stack is.
 *
 * A host switches coroutines without telling us, and does not say where their stacks lie. So a hit
 * that is not on its thread's own stack joins the coroutine whose open spans are nearest to it, if
 * they are within a distance that is called the reach. This decides only how spans nest: their
 * exits are paired by time, whatever it says. Readers use it for recorded events, and the host for
 * those that it prints or calls back. It is signal-safe if its allocator is. */
#ifndef JITLAMP_FORMAT_TRACE_COROUTINES_H
#define JITLAMP_FORMAT_TRACE_COROUTINES_H

#include "base/internal.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    /* Less than the size of most stacks, and more than most runs of frames that have no span. */
    COROUTINE_WIDE_REACH = 24 << 10,
    /* A hit itself may take more stack than this, so no two stacks that can trace lie closer. */
    COROUTINE_NARROW_REACH = 4 << 10,
    STACK_POSITION_WORDS = 2
};

/* Where a hit was, as the last words of its record have it. */
typedef struct stack_position {
    uint64_t top;    /* of its function's frame; 0 for a loose span, whose stack tells nothing */
    uint32_t size;   /* from the stack pointer up to `top` */
    uint32_t caller; /* the low half of the return address, or 0 if that is unknown */
} stack_position;

_Static_assert(sizeof(stack_position) == sizeof(uint64_t[STACK_POSITION_WORDS]),
               "records end with one");

typedef struct coroutine_link {
    struct coroutine_link *next;
    uint64_t key;
    void *owner;
} coroutine_link;

typedef struct coroutine_span {
    coroutine_link by_ticks;
    coroutine_link by_address; /* in use unless the span around it has the same key */
    struct coroutine *coroutine;
    struct coroutine_span *outer;
    const void *site;
    uint64_t ticks;
    stack_position position;
    uint64_t depth;
    uint64_t own[4]; /* for the caller */
} coroutine_span;

typedef struct coroutine {
    coroutine_link by_address; /* in use while it has no open span */
    struct coroutine *next;    /* among all */
    coroutine_span *innermost;
    uint64_t top;    /* of the outermost span that it last had; 0 if it is for loose spans */
    uint32_t number; /* from 1 */
} coroutine;

typedef struct coroutine_table {
    coroutine_link **buckets;
    size_t bucket_count;
    size_t count;
} coroutine_table;

/* Those of one process. */
typedef struct coroutine_set {
    /* The caller sets these three, and zeroes the rest. The memory is zeroed, and is never given
     * back; NULL means that there is none. */
    void *(*allocate)(void *context, size_t bytes);
    void *context;
    uint64_t reach;

    coroutine *first;
    coroutine_table by_ticks;
    coroutine_table by_address;
    coroutine_link *free_spans;
    coroutine_link *free_loose;
} coroutine_set;

/* The coroutine of a hit, which may be a new one. A loose span gets one that has no other span.
 * NULL when memory has run out. */
coroutine *coroutines_find(coroutine_set *set, stack_position position) INTERNAL(coroutines_find);

/* Whether a hit shows that the frame of its coroutine's innermost span has gone. `site` is that of
 * a span that begins there, or NULL. */
bool coroutine_has_left_span(const coroutine *coroutine, stack_position position, const void *site)
    INTERNAL(coroutine_has_left_span);

/* NULL when memory has run out. */
coroutine_span *coroutines_open_span(coroutine_set *set, coroutine *coroutine, const void *site,
                                     uint64_t ticks, stack_position position)
    INTERNAL(coroutines_open_span);

/* The open span that began at that moment, or NULL. Two can begin within one tick, and then the
 * exit's stack pointer tells them apart. */
coroutine_span *coroutines_find_span(const coroutine_set *set, const void *site, uint64_t ticks,
                                     uint64_t stack_pointer) INTERNAL(coroutines_find_span);

/* Closes the innermost, and returns what it was. */
coroutine_span coroutines_close_span(coroutine_set *set, coroutine *coroutine)
    INTERNAL(coroutines_close_span);

#endif
