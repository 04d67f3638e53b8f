#include "runtime/trace/deliver.h"

#include "base/descriptor.h"
#include "runtime/trace/addresses.h"
#include "runtime/trace/outputs.h"

#include <string.h>
#include <unistd.h>

/* The record is in the lane. `depth` is the ring's own open spans before it. */
static bool record(lane *lane, uint32_t site_id, trace_record_type type, size_t word_count,
                   uint64_t depth)
{
    ring *ring = &lane->ring;
    size_t words = 2 + word_count;
    if (!ring_make_room(ring, words, lane->record[1], lane->number, depth)) {
        if (ring_is_current(ring)) /* or else the event belongs to a trace that has ended */
            outputs_count_lost();
        return false;
    }
    if (type == TRACE_ENTRY || type == TRACE_COROUTINE_HIT) /* making room is no part of a span */
        lane->record[1] = clock_ticks();
    memcpy(ring->at, lane->record, words * sizeof *ring->at);
    hit_commit(ring, TRACE_HEAD(site_id, type, 0), ring->at + words);
    return true;
}

static bool record_event(lane *lane, const site *site, const trace_event *event,
                         const coroutine_nesting *nesting)
{
    uint64_t depth = lane->depths[RECORDED];
    if (!nesting)
        return record(lane, site->id, event->type, event->word_count,
                      depth + (event->type == TRACE_EXIT));
    NOTE_RECORDED_COROUTINE();
    if (event->type == TRACE_EXIT) {
        lane->record[2 + event->word_count] = nesting->position.top;
        return record(lane, site->id, nesting->is_late ? TRACE_LATE_EXIT : TRACE_COROUTINE_EXIT,
                      event->word_count + 1, depth);
    }
    memcpy(lane->record + 2 + event->word_count, &nesting->position, sizeof nesting->position);
    return record(lane, site->id, TRACE_COROUTINE_HIT, event->word_count + STACK_POSITION_WORDS,
                  depth);
}

static bool print(lane *lane, trace_event event)
{
    trace_line line = {lane->line, lane->line + sizeof lane->line};
    event.time -= lane->ring.epoch.monotonic;
    event.thread_id = (uint32_t)gettid();
    line_event(&line, &event, tracer.print_flat);
    if (descriptor_write(tracer.print_descriptor, lane->line, (size_t)(line.at - lane->line)))
        tracer.lost++;
    return true;
}

static void call(lane *lane, const site *site, const trace_event *event)
{
    uint64_t arguments[JITLAMP_TRACE_MAX_ARGUMENTS];
    jitlamp_trace_event told = {.size = sizeof told,
                                .site = &site->info,
                                .text = lane->line,
                                .arguments = arguments,
                                .depth = (uint32_t)event->depth,
                                .time = event->time,
                                .duration = event->duration,
                                .is_exit = event->type == TRACE_EXIT,
                                .result_kind = trace_result_kind(event),
                                .coroutine = event->coroutine};
    trace_line line = {lane->line, lane->line + sizeof lane->line / 2};
    line_message(&line, event);
    *line.at++ = 0;
    if (told.result_kind && told.result_kind != JITLAMP_RESULT_UNWOUND)
        arguments[told.argument_count++] = event->words[2];
    for (size_t at = 0; !told.is_exit && told.argument_count < site->signature.count;) {
        argument_type type = site->signature.types[told.argument_count];
        uint64_t *word = &arguments[told.argument_count++];
        const char *string;
        if (!trace_take_argument(event, &at, type, word, &string) || type != ARGUMENT_STRING)
            continue;
        size_t length = *word & TRACE_STRING_LENGTH;
        *word = *word & TRACE_STRING_IS_NULL ? 0 : (uintptr_t)line.at;
        line.at = mempcpy(line.at, string, length);
        *line.at++ = 0;
    }
    tracer.options.callback(tracer.options.context, &told);
}

static bool call_back(lane *lane, const site *site, const trace_event *event)
{
    for (const struct lane *outer = thread_lane; outer != lane; outer = outer->inner)
        if (outer->is_in_callback)
            return false;
    /* Stopping changes the generation, and then waits for this flag. */
    lane->is_in_callback = true;
    if (lane->ring.generation == tracer.generation && tracer_has_started() &&
        tracer.options.callback)
        call(lane, site, event);
    lane->is_in_callback = false;
    return true;
}

/* For a destination that is told at once. A signal handler nests in the code that it interrupted.
 */
static uint64_t depth_for(const lane *lane, size_t destination, const coroutine_nesting *nesting)
{
    if (nesting)
        return 1u << destination == JITLAMP_TRACE_PRINT ? nesting->printed : nesting->called_back;
    uint64_t depth = lane->depths[destination];
    for (const struct lane *outer = thread_lane; outer != lane; outer = outer->inner)
        depth += outer->depths[destination];
    return depth;
}

/* The event's words are in the lane's `record`, after a head and the ticks. Returns the
 * destinations that it reached. */
static uint32_t deliver(lane *lane, const site *site, trace_event event, uint32_t destinations,
                        const coroutine_nesting *nesting)
{
    if (lane->ring.generation != tracer.generation)
        return 0;
    uint32_t reached = 0;
    event.coroutine = nesting ? nesting->number : 0;
    for (size_t at = 0; at < DESTINATION_COUNT; at++) {
        uint32_t one = destinations & 1u << at;
        if (!one || one == JITLAMP_TRACE_COUNT)
            continue;
        lane->depths[at] -= !nesting && event.type == TRACE_EXIT && lane->depths[at];
        event.depth = depth_for(lane, at, nesting);
        if (one == JITLAMP_TRACE_RECORD  ? record_event(lane, site, &event, nesting)
            : one == JITLAMP_TRACE_PRINT ? print(lane, event)
                                         : call_back(lane, site, &event)) {
            reached |= one;
            lane->depths[at] += !nesting && event.type == TRACE_ENTRY;
        }
    }
    return reached;
}

static trace_event begin_event(lane *lane, const site *site, trace_record_type type,
                               uint32_t destinations)
{
    lane->record[1] = clock_ticks();
    bool needs_time = destinations & (JITLAMP_TRACE_PRINT | JITLAMP_TRACE_CALLBACK);
    return (trace_event){.site = &site->info,
                         .type = type,
                         .words = lane->record + 2,
                         .time = needs_time ? clock_monotonic() : 0};
}

open_span deliver_hit(lane *lane, const site *site, const hit *hit, uint32_t destinations,
                      const coroutine_nesting *nesting)
{
    /* The site may have been switched off since the hit began, which must not cost it its names. */
    bool is_shown = destinations & ~JITLAMP_TRACE_COUNT;
    bool has_stack = is_shown && site->actions & JITLAMP_TRACE_STACKS;
    bool is_span = site->info.kind == JITLAMP_SITE_SPAN;
    trace_event event = begin_event(lane, site, is_span ? TRACE_ENTRY : TRACE_EVENT, destinations);
    event.word_count = (size_t)(hit_write_arguments(lane->record + 2, site, hit) - event.words);
    if (has_stack || (is_shown && site->signature.code_addresses))
        addresses_append(lane, site, &event, has_stack ? hit->caller : 0);
    open_span span = {.site = site, .copy = hit->copy, .time = event.time};
    if (is_span && !nesting) {
        if (stack_holds(&lane->stack, hit->frame))
            span.return_address = *(span.frame = hit->frame);
        lane->spans[lane->depth] = span; /* where lane_repair would look for it */
    }
    span.destinations = deliver(lane, site, event, destinations, nesting);
    span.ticks = lane->record[1];
    return span;
}

void deliver_exit(lane *lane, const open_span *span, uint64_t type, uint64_t value,
                  const coroutine_nesting *nesting)
{
    trace_event event = begin_event(lane, span->site, TRACE_EXIT, span->destinations);
    lane->record[2] = span->ticks;
    lane->record[3] = type;
    lane->record[4] = value;
    event.word_count = type ? 3 : 1;
    uint64_t deadline;
    if (span->time)
        event.duration = event.time - span->time;
    else if (event.time && lane->record[1] > span->ticks)
        event.duration = trace_nanoseconds(lane->record[1] - span->ticks,
                                           clock_rate(&lane->ring.epoch, &deadline));
    deliver(lane, span->site, event, span->destinations, nesting);
}

void deliver_unwinding(lane *lane, uintptr_t stack_pointer, uint64_t ticks)
{
    if (tracer.coroutine_generation != tracer.generation ||
        lane->ring.generation != tracer.generation)
        return;
    lane->record[1] = clock_ticks();
    lane->record[2] = ticks;
    lane->record[3] = stack_pointer;
    record(lane, 0, TRACE_COROUTINE_EXIT, 2, lane->depths[RECORDED]);
}
