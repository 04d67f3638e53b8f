#include "runtime/trace/coroutines.h"

#include "runtime/trace/deliver.h"

#include <sys/mman.h>

enum {
    LIVE = JITLAMP_TRACE_PRINT | JITLAMP_TRACE_CALLBACK,
    CHUNK_BYTES = 64 << 10,
    /* What a span's own words hold. */
    OWN_TIME = 0,
    OWN_DESTINATIONS = 1,
    OWN_PRINTED = 2,    /* spans that were printed, from the outermost to this one */
    OWN_CALLED_BACK = 3 /* likewise */
};

typedef struct known_chunk {
    struct known_chunk *next;
    size_t size;
    size_t used;
} known_chunk;

static coroutine_set known;
static _Atomic uint64_t known_generation;
static known_chunk *known_chunks;

static void *allocate(__attribute__((unused)) void *context, size_t bytes)
{
    if (!known_chunks || known_chunks->size - known_chunks->used < bytes) {
        size_t size =
            sizeof(known_chunk) + bytes > CHUNK_BYTES ? sizeof(known_chunk) + bytes : CHUNK_BYTES;
        known_chunk *fresh =
            mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (fresh == MAP_FAILED)
            return NULL;
        *fresh = (known_chunk){known_chunks, size, sizeof(known_chunk)};
        known_chunks = fresh;
    }
    known_chunks->used += bytes;
    return (char *)known_chunks + known_chunks->used - bytes;
}

/* The spans of an earlier trace are forgotten. False if the lane belongs to one. */
static bool lock_known(const lane *lane)
{
    if (!output_lock())
        return false;
    if (known_generation != tracer.generation) {
        for (known_chunk *old; (old = known_chunks); munmap(old, old->size))
            known_chunks = old->next;
        known = (coroutine_set){.allocate = allocate, .reach = COROUTINE_WIDE_REACH};
        known_generation = tracer.generation;
    }
    if (lane->ring.generation == known_generation)
        return true;
    output_unlock();
    return false;
}

static coroutine_nesting nesting_inside(const coroutine *coroutine)
{
    const coroutine_span *span = coroutine->innermost;
    return (coroutine_nesting){.number = coroutine->number,
                               .printed = span ? span->own[OWN_PRINTED] : 0,
                               .called_back = span ? span->own[OWN_CALLED_BACK] : 0};
}

/* Closes the innermost span, and delivers its exit. A callback must not run under the lock, so this
 * gives the lock up, and is false if it cannot take it again. */
static bool end_innermost_kept(lane *lane, coroutine *coroutine, uint32_t destinations,
                               uint64_t type, uint64_t value)
{
    coroutine_span span = coroutines_close_span(&known, coroutine);
    coroutine_nesting nesting = nesting_inside(coroutine);
    nesting.position.top = span.position.top - span.position.size;
    output_unlock();
    deliver_exit(lane,
                 &(open_span){.site = span.site,
                              .ticks = span.ticks,
                              .time = span.own[OWN_TIME],
                              .destinations = span.own[OWN_DESTINATIONS] & destinations},
                 type, value, &nesting);
    return lock_known(lane);
}

/* Readers find these for themselves, so the rings do not get them. */
static bool unwind_innermost(lane *lane, coroutine *coroutine, unwinding_time time)
{
    return end_innermost_kept(lane, coroutine, LIVE, JITLAMP_RESULT_UNWOUND, time);
}

/* Returns with the lock held, or else NULL. */
static coroutine *enter_coroutine(lane *lane, stack_position position, const site *span_site)
{
    if (!lock_known(lane))
        return NULL;
    coroutine *coroutine = coroutines_find(&known, position);
    if (!coroutine)
        output_unlock();
    while (coroutine && coroutine_has_left_span(coroutine, position, span_site))
        if (!unwind_innermost(lane, coroutine, UNWOUND_NOTICED_LATER))
            return NULL;
    return coroutine;
}

static void keep_span(lane *lane, const open_span *opened, const coroutine_nesting *nesting)
{
    coroutine *coroutine = enter_coroutine(lane, nesting->position, opened->site);
    if (!coroutine)
        return;
    coroutine_span *span =
        coroutines_open_span(&known, coroutine, opened->site, opened->ticks, nesting->position);
    if (span) {
        span->own[OWN_TIME] = opened->time;
        span->own[OWN_DESTINATIONS] = opened->destinations;
        span->own[OWN_PRINTED] = nesting->printed + !!(opened->destinations & JITLAMP_TRACE_PRINT);
        span->own[OWN_CALLED_BACK] =
            nesting->called_back + !!(opened->destinations & JITLAMP_TRACE_CALLBACK);
    }
    output_unlock();
}

uint64_t coroutine_hit(lane *lane, const site *site, const hit *hit, uint32_t destinations)
{
    bool is_span = site->info.kind == JITLAMP_SITE_SPAN, is_loose = hit_is_loose(hit, site);
    bool is_kept = !is_loose && (destinations & LIVE || (is_span && !hit->has_token));
    stack_position position = hit_position(hit, site);
    coroutine *coroutine = is_kept ? enter_coroutine(lane, position, is_span ? site : NULL) : NULL;
    coroutine_nesting nesting = coroutine ? nesting_inside(coroutine) : (coroutine_nesting){0};
    nesting.position = position;
    if (coroutine)
        output_unlock();
    open_span span = deliver_hit(lane, site, hit, destinations, &nesting);
    if (is_span && is_kept)
        keep_span(lane, &span, &nesting);
    return TOKEN_OF(span.ticks, span.destinations) | TOKEN_IN_COROUTINE |
           (is_loose ? TOKEN_IS_LOOSE : 0);
}

/* With no token, it is the innermost span of that site on the stack that the exit is on. */
static coroutine_span *find_kept_span(const span_exit *exit, const site *site, uint64_t ticks)
{
    if (exit->token)
        return coroutines_find_span(&known, site, ticks, exit->stack_pointer);
    coroutine *coroutine = coroutines_find(&known, (stack_position){.top = exit->stack_pointer});
    coroutine_span *span = coroutine ? coroutine->innermost : NULL;
    while (span && (span->site != site || span->position.top < exit->stack_pointer))
        span = span->outer;
    return span;
}

/* Ends the span and those inside it. False if it is not among the known ones. */
static bool end_kept_span(lane *lane, const span_exit *exit, site *site, uint64_t ticks)
{
    if (!lock_known(lane))
        return true;
    const coroutine_span *span = find_kept_span(exit, site, ticks);
    if (!span && exit->token) {
        /* It was taken for one that a longjmp had skipped. Either two stacks were taken for one,
         * or coroutines really share it. */
        site->is_loose |= known.reach == COROUTINE_NARROW_REACH;
        known.reach = COROUTINE_NARROW_REACH;
    }
    coroutine *coroutine = span ? span->coroutine : NULL;
    for (uint64_t depth = span ? span->depth : 0;
         span && coroutine->innermost && coroutine->innermost->depth >= depth;)
        if (!(coroutine->innermost == span
                  ? end_innermost_kept(lane, coroutine, DESTINATIONS, exit->type, exit->value)
                  : unwind_innermost(lane, coroutine, UNWOUND_NOTICED_LATER)))
            return true;
    output_unlock();
    return span;
}

void coroutine_exit(lane *lane, const span_exit *exit)
{
    uint64_t token = exit->token, now = clock_ticks(), ticks = TOKEN_FULL_TICKS(token, now);
    site *site = exit_site(exit);
    uint32_t destinations = TOKEN_DESTINATIONS(token);
    bool is_late = token && !(token & TOKEN_IN_COROUTINE);
    bool is_kept = !token || (!is_late && !(token & TOKEN_IS_LOOSE) && destinations & LIVE);
    if (!site || (token && ticks < tracer.first_ticks) ||
        (is_kept && end_kept_span(lane, exit, site, ticks)) || !token)
        return;
    if (is_late)
        site->is_loose = true;
    /* A callback gets one exit for each entry, and is told of such a span that it was unwound. */
    if (is_late || is_kept)
        destinations &= ~(uint32_t)JITLAMP_TRACE_CALLBACK;
    deliver_exit(lane, &(open_span){.site = site, .ticks = ticks, .destinations = destinations},
                 exit->type, exit->value,
                 &(coroutine_nesting){.position.top = exit->stack_pointer, .is_late = is_late});
}

bool coroutines_were_traced(void)
{
    return tracer_has_started() && (tracer.coroutine_generation == tracer.generation ||
                                    known_generation == tracer.generation);
}

/* False if it has lost the lock. */
static bool unwind_since(lane *lane, coroutine *coroutine, uint64_t ticks)
{
    while (coroutine->innermost && coroutine->innermost->ticks >= ticks)
        if (!unwind_innermost(lane, coroutine, UNWOUND_ON_TIME))
            return false;
    return true;
}

void coroutine_unwind(lane *lane, uintptr_t stack_pointer, uint64_t ticks)
{
    deliver_unwinding(lane, stack_pointer, ticks);
    if (known_generation != tracer.generation || !lock_known(lane))
        return;
    for (coroutine *coroutine =
             stack_pointer ? coroutines_find(&known, (stack_position){.top = stack_pointer})
                           : known.first;
         coroutine; coroutine = stack_pointer ? NULL : coroutine->next)
        if (!unwind_since(lane, coroutine, ticks))
            return;
    output_unlock();
}
