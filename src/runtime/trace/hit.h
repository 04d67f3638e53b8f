/* What happens when a site is hit. The fast path records and counts. It declines, having changed
 * nothing, whenever there is more to do; the slow path does it all. */
#ifndef JITLAMP_RUNTIME_TRACE_HIT_H
#define JITLAMP_RUNTIME_TRACE_HIT_H

#include "format/trace_site.h"
#include "runtime/trace/lane.h"
#include "runtime/trace/token.h"

#define ARGUMENTS_IN_ORDER UINT64_C(0x9876543210)

enum { /* among the words that the trampoline saves */
    SAVED_TOKEN = 0,
    SAVED_STACK_POINTER = 14
};

typedef struct hit {
    const jitlamp_site *copy;
    const uint64_t *words;
    uint64_t word_indices; /* four bits for each argument: its index in `words` */
    const uintptr_t *frame;
    uintptr_t stack_pointer;
    /* Where the locals end, if they lie above `frame`, as gcc has them on AArch64; or else 0. */
    uintptr_t frame_end;
    uintptr_t caller; /* the address in the host's code, for a stack */
    bool has_token;   /* its exit will give one back */
} hit;

typedef struct span_exit {
    site *site; /* or else NULL, and the line and the text of its entry */
    const char *text;
    uint64_t line;
    uint64_t token; /* 0 from jitlamp_trace_exit */
    uint64_t type;
    uint64_t value;
    uintptr_t stack_pointer;
} span_exit;

/* Only the first to do so in a generation writes, since every thread reads that line of memory. */
#define NOTE_RECORDED_COROUTINE()                                                                  \
    do {                                                                                           \
        if (tracer.coroutine_generation != tracer.generation)                                      \
            tracer.coroutine_generation = tracer.generation;                                       \
    } while (0)

/* Returns a span's token, or TOKEN_EMPTY; or 0 if it declines. */
uint64_t fast_hit(const hit *hit) INTERNAL(fast_hit);
bool fast_exit(const span_exit *exit) INTERNAL(fast_exit);

/* `saved` is the trampoline's frame, and `way_back` the instruction that points at the record. */
bool fast_from_trampoline(uint64_t *saved, const uint8_t *way_back) INTERNAL(fast_from_trampoline);
void slow_from_trampoline(uint64_t *saved, const uint8_t *way_back) INTERNAL(slow_from_trampoline);

/* When the process ends, so do the spans of its coroutines. */
void slow_leave_coroutines(void) INTERNAL(slow_leave_coroutines);

/* Ends the spans in a lane and in those inside it, which nothing is going to return to. */
void slow_leave_lanes(lane *outermost) INTERNAL(slow_leave_lanes);

/* The fast path's pieces that the slow one shares. */

/* Fills in one of the two, and says whether that is the exit. */
bool hit_decode(const uint64_t *saved, const uint8_t *way_back, hit *hit, span_exit *exit)
    INTERNAL(hit_decode);

/* Whether it begins a span that is kept out of every nesting, since its frame tells nothing. */
#define hit_is_loose(hit, site) ((hit)->has_token && (site)->is_loose)

stack_position hit_position(const hit *hit, const site *site) INTERNAL(hit_position);

/* With no token, the exit may still be of an outer span of the same site. */
#define exit_is_of(exit, span)                                                                     \
    (((exit)->site ? (span)->site == (exit)->site : (span)->site->info.line == (exit)->line) &&    \
     (!(exit)->token || TOKEN_HAS_TICKS((exit)->token, (span)->ticks)))

/* NULL if the process has had no such site. */
site *find_span_site(uint64_t line, const char *text) INTERNAL(find_span_site);

#define exit_site(exit) ((exit)->site ? (exit)->site : find_span_site((exit)->line, (exit)->text))

/* Returns the end of what it wrote. */
uint64_t *hit_write_arguments(uint64_t *out, const site *site, const hit *hit)
    INTERNAL(hit_write_arguments);

/* How many of the innermost open spans were left without their exits, as far as `hit` shows. */
uint32_t hit_dead_spans(const lane *lane, const hit *hit) INTERNAL(hit_dead_spans);

/* Seals the record at the ring's `at`, which ends at `end`, and makes it part of the trace. */
void hit_commit(ring *ring, uint64_t head, uint64_t *end) INTERNAL(hit_commit);

#endif
