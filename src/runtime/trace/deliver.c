#include "runtime/trace/deliver.h"

#include "base/descriptor.h"
#include "runtime/trace/hit.h"
#include "runtime/trace/outputs.h"

#include <unistd.h>

static bool record(lane *lane, const site *site, const trace_event *event)
{
    ring *ring = &lane->ring;
    size_t words = 2 + event->word_count;
    if (!ring_make_room(ring, words, lane->record[1], lane->number,
                        event->depth + (event->type == TRACE_EXIT))) {
        if (ring_is_current(ring)) /* or else the event belongs to a trace that has ended */
            outputs_count_lost();
        return false;
    }
    if (event->type == TRACE_ENTRY) /* making room is no part of the span */
        lane->record[1] = clock_ticks();
    memcpy(ring->at, lane->record, words * sizeof *ring->at);
    hit_commit(ring, TRACE_HEAD(site->id, event->type, 0), ring->at + words);
    return true;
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
                                .result_kind = trace_result_kind(event)};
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

uint32_t deliver(lane *lane, const site *site, trace_event event, uint32_t destinations)
{
    if (lane->ring.generation != tracer.generation)
        return 0;
    uint32_t reached = 0;
    for (size_t at = 0; at < DESTINATION_COUNT; at++) {
        uint32_t one = destinations & 1u << at;
        if (!one || one == JITLAMP_TRACE_COUNT)
            continue;
        lane->depths[at] -= event.type == TRACE_EXIT && lane->depths[at];
        event.depth = lane->depths[at];
        for (const struct lane *outer = thread_lane; one != JITLAMP_TRACE_RECORD && outer != lane;
             outer = outer->inner)
            event.depth += outer->depths[at];
        if (one == JITLAMP_TRACE_RECORD  ? record(lane, site, &event)
            : one == JITLAMP_TRACE_PRINT ? print(lane, event)
                                         : call_back(lane, site, &event)) {
            reached |= one;
            lane->depths[at] += event.type == TRACE_ENTRY;
        }
    }
    return reached;
}
