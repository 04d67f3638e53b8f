/* A thread's own state: its ring, and the spans that are open on its own stack.
 *
 * A signal handler can interrupt a thread in the middle of an event. It then takes an inner lane,
 * so no two writers ever share one, and none needs an atomic instruction. A thread that ends leaves
 * its lanes, and the events in them, to the next thread that starts. */
#ifndef JITLAMP_RUNTIME_TRACE_LANE_H
#define JITLAMP_RUNTIME_TRACE_LANE_H

#include "format/trace_coroutines.h"
#include "format/trace_landmark.h"
#include "runtime/trace/ring.h"
#include "runtime/trace/sites.h"
#include "runtime/trace/stack.h"
#include "runtime/trace/tracer.h"

enum {
    RECORDED = 0, /* the index of JITLAMP_TRACE_RECORD among a lane's depths */
    FIRST_SPANS = 32
};

typedef struct open_span {
    const site *site;
    const jitlamp_site *copy;
    /* Where its function's return address lies, if that is on the thread's own stack; and what was
     * there. The span is over once the stack has shrunk past it, or it has changed. */
    const uintptr_t *frame;
    uintptr_t return_address;
    uint64_t ticks;
    uint64_t time;
    uint32_t destinations; /* those that got its entry, and so will get its exit */
} open_span;

typedef struct lane {
    volatile uintptr_t holder; /* the stack pointer of the site that is using the lane, or 0 */
    uint32_t depth;
    uint32_t room;   /* for spans */
    uint32_t excess; /* open spans that had no room, and have no token to say so */
    uint32_t depths[DESTINATION_COUNT];
    open_span *spans; /* outermost first: `first_spans`, or a mapping */
    stack_extent stack;
    stack_extent alternate_stack;
    ring ring;
    uint32_t number; /* 0 for a thread's outermost */
    _Atomic bool is_in_callback;
    _Atomic bool is_in_lookup; /* of code addresses, or of a stack */
    bool was_abandoned;        /* by a signal handler that jumped out of an event */
    struct lane *volatile inner;
    struct lane *next; /* among all */
    struct lane *next_free;
    uint64_t record[512];
    open_span first_spans[FIRST_SPANS];
    char line[TRACE_LINE_BYTES];
} lane;

extern THREAD_LOCAL lane *volatile thread_lane INTERNAL(thread_lane)
    __attribute__((visibility("hidden")));

extern trace_landmark landmark INTERNAL(landmark) __attribute__((visibility("hidden")));

/* The thread's outermost free lane, ready for this generation; or NULL. `may_create` is false for
 * a caller that has nothing to do in a new one. Signal-safe. */
lane *lane_take(uintptr_t stack_pointer, bool may_create) INTERNAL(lane_take);

/* False if it can have no more open spans. */
bool lane_reserve_span(lane *lane) INTERNAL(lane_reserve_span);

/* For a lane that was abandoned, between any two stores. */
void lane_repair(lane *lane) INTERNAL(lane_repair);

static inline void lane_give_back(lane *lane)
{
    atomic_signal_fence(memory_order_seq_cst);
    lane->holder = 0;
}

/* The list only grows, and a lane is never unmapped. */
lane *lanes_first(void) INTERNAL(lanes_first);

bool lane_is_own(const lane *wanted) INTERNAL(lane_is_own);

/* Streams the blocks that threads are still filling. Under the output lock. */
void lanes_stream_open_blocks(void) INTERNAL(lanes_stream_open_blocks);

/* If the companion has been truncated, counts the rings' events as lost, and has each lane begin a
 * ring in a new one. Under the output lock. */
void lanes_replace_lost_rings(void) INTERNAL(lanes_replace_lost_rings);

/* Between these two calls, a thread that takes a lane will call `at_thread_end` when it ends. */
void lanes_watch_threads(void (*at_thread_end)(void *)) INTERNAL(lanes_watch_threads);
void lanes_stop_watching_threads(void) INTERNAL(lanes_stop_watching_threads);

/* For a thread that ends. */
void lanes_release_own(void) INTERNAL(lanes_release_own);

/* Under the output lock, in a new generation. Unmaps the rings that no thread can be writing. */
void lanes_drop_idle_rings(void) INTERNAL(lanes_drop_idle_rings);
void lanes_enter_child(bool is_torn) INTERNAL(lanes_enter_child);

#endif
