/* The slow path, and the functions that generated code and the flag build call. */
#include "base/descriptor.h"
#include "runtime/trace/addresses.h"
#include "runtime/trace/choices.h"
#include "runtime/trace/deliver.h"
#include "runtime/trace/hit.h"
#include "runtime/trace/outputs.h"
#include "runtime/trace/snap.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

/* Of the caller, or a little below it. */
#define STACK_POINTER() ((uintptr_t)__builtin_frame_address(0))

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

static void end_innermost(lane *lane, uint64_t type, uint64_t value)
{
    const open_span *span = &lane->spans[--lane->depth];
    lane->excess = 0;
    trace_event event = begin_event(lane, span->site, TRACE_EXIT, span->destinations);
    lane->record[2] = span->ticks;
    lane->record[3] = type;
    lane->record[4] = value;
    event.word_count = type ? 3 : 1;
    event.duration = event.time - span->time;
    deliver(lane, span->site, event, span->destinations);
}

static void unwind_to(lane *lane, uint64_t depth)
{
    while (lane->depth > depth)
        end_innermost(lane, JITLAMP_RESULT_UNWOUND, 0);
}

static void end_dead_spans(lane *lane, const hit *hit)
{
    uint32_t dead = hit_dead_spans(lane, hit);
    if (dead && !stack_is_alternate())
        unwind_to(lane, lane->depth - dead);
}

void slow_leave_lanes(lane *outermost)
{
    lane *lanes[TRACE_LANES];
    size_t count = 0;
    for (lane *lane = outermost; lane && count < TRACE_LANES; lane = lane->inner) {
        lane->was_abandoned |= lane->holder != 0;
        lane->holder = STACK_POINTER();
        lanes[count++] = lane;
    }
    while (count--) {
        if (lanes[count]->was_abandoned)
            lane_repair(lanes[count]);
        unwind_to(lanes[count], 0);
        lane_give_back(lanes[count]);
    }
}

static lane *take_free_lane(uintptr_t stack_pointer, bool may_create)
{
    lane *lane = lane_take(stack_pointer, may_create);
    if (lane && lane->was_abandoned) {
        lane_repair(lane);
        slow_leave_lanes(lane->inner);
    }
    return lane;
}

static void count_lost(uint32_t actions)
{
    if (actions & JITLAMP_TRACE_RECORD)
        outputs_count_lost();
    else if (actions & (JITLAMP_TRACE_PRINT | JITLAMP_TRACE_CALLBACK))
        tracer.lost++;
}

/* A span is opened even if no destination gets it, since its exit will come all the same. */
static void trace_in_lane(lane *lane, const site *site, const hit *hit, uint32_t destinations,
                          uintptr_t caller)
{
    uint32_t actions = destinations ? site->actions : 0;
    bool is_span = site->info.kind == JITLAMP_SITE_SPAN;
    if (is_span)
        stack_find(&lane->stack);
    end_dead_spans(lane, hit);
    if (is_span && lane->depth == JITLAMP_TRACE_MAX_DEPTH) {
        lane->excess++;
        count_lost(destinations);
        return;
    }
    trace_event event = begin_event(lane, site, is_span ? TRACE_ENTRY : TRACE_EVENT, destinations);
    event.word_count = (size_t)(hit_write_arguments(lane->record + 2, site, hit) - event.words);
    if (actions & ACTION_ADDRESSES)
        addresses_append(lane, site, &event, actions & JITLAMP_TRACE_STACKS ? caller : 0);
    if (!is_span) {
        deliver(lane, site, event, destinations);
        return;
    }
    open_span *span = &lane->spans[lane->depth];
    const uintptr_t *frame = stack_holds(&lane->stack, hit->frame) ? hit->frame : NULL;
    *span = (open_span){site, hit->copy, frame, frame ? *frame : 0, 0, event.time, 0};
    span->destinations = deliver(lane, site, event, destinations);
    span->ticks = lane->record[1];
    atomic_signal_fence(memory_order_seq_cst);
    lane->depth++;
}

static _Noreturn void abort_at(const site *site)
{
    char text[256];
    trace_line line = {text, text + sizeof text - 1};
    line_string(&line, "jitlamp: aborting at the site ");
    line_site(&line, &site->info);
    line_string(&line, ", as a trigger says");
    *line.at++ = '\n';
    descriptor_write(STDERR_FILENO, text, (size_t)(line.at - text));
    abort();
}

static void run_triggers(const site *site, unsigned due)
{
    if (due & 1u << TRIGGER_SUSPEND)
        jitlamp_trace_suspend(true);
    if (due & (1u << TRIGGER_SNAP | 1u << TRIGGER_ABORT) && output_lock()) {
        if (due & 1u << TRIGGER_SNAP)
            snap_for_trigger();
        lanes_stream_open_blocks();
        (due & 1u << TRIGGER_ABORT ? outputs_finish : outputs_flush)();
        output_unlock();
    }
    if (due & 1u << TRIGGER_ABORT)
        abort_at(site);
}

static void trace_hit(const hit *hit, const void *caller)
{
    if (fast_hit(hit))
        return;
    int saved_errno = errno;
    site *site = hit->copy->site;
    uint32_t actions = site->actions;
    unsigned due = choices_fire(actions);
    if (due & 1u << TRIGGER_RESUME)
        jitlamp_trace_suspend(false);
    uint32_t destinations = tracer.obstacles & OBSTACLE_SUSPENDED ? 0 : actions & DESTINATIONS;
    if (destinations & JITLAMP_TRACE_COUNT)
        site->count++;
    lane *lane = take_free_lane(hit->stack_pointer, true);
    if (lane) {
        trace_in_lane(lane, site, hit, destinations, (uintptr_t)caller);
        lane_give_back(lane);
    } else {
        count_lost(destinations);
    }
    run_triggers(site, due);
    errno = saved_errno;
}

/* The innermost open span of that site whose frame has not gone. Those inside it were skipped. */
static void exit_in_lane(lane *lane, const span_exit *exit)
{
    end_dead_spans(lane, &(hit){.stack_pointer = exit->stack_pointer});
    if (lane->excess) {
        lane->excess--;
        return;
    }
    for (uint32_t depth = lane->depth; depth; depth--) {
        const site *site = lane->spans[depth - 1].site;
        if (exit->site ? site == exit->site : site->info.line == exit->line) {
            unwind_to(lane, depth);
            end_innermost(lane, exit->type, exit->value);
            return;
        }
    }
}

static void trace_exit(const span_exit *exit)
{
    if (fast_exit(exit))
        return;
    int saved_errno = errno;
    lane *lane = take_free_lane(exit->stack_pointer, false);
    if (lane) {
        exit_in_lane(lane, exit);
        lane_give_back(lane);
    }
    errno = saved_errno;
}

__attribute__((used)) void slow_from_trampoline(const uint64_t *saved, const uint8_t *way_back)
{
    hit hit;
    span_exit exit;
    if (hit_decode(saved, way_back, &hit, &exit))
        trace_exit(&exit);
    else
        trace_hit(&hit, way_back);
}

static inline __attribute__((always_inline)) void
emit(const jitlamp_site *site, const uint64_t *arguments, const void *frame, const void *frame_end)
{
    if (!site || !site->site)
        return;
    bool is_span = site->site->info.kind == JITLAMP_SITE_SPAN;
    trace_hit(&(hit){site, arguments, ARGUMENTS_IN_ORDER, is_span ? frame : NULL, STACK_POINTER(),
                     is_span ? (uintptr_t)frame_end : 0},
              __builtin_return_address(0));
}

void jitlamp_trace_emit(const jitlamp_site *site, const uint64_t *arguments, const void *frame)
{
    emit(site, arguments, frame, NULL);
}

void jitlamp__site_emit_within(const jitlamp_site *site, const uint64_t *arguments,
                               const void *frame, const void *frame_end)
{
    emit(site, arguments, frame, frame_end);
}

void jitlamp_trace_exit(const jitlamp_site *site, jitlamp_result_kind type, uint64_t value)
{
    if (site)
        trace_exit(&(span_exit){site->site, 0, type, value, STACK_POINTER()});
}

void jitlamp__site_exit_line(uint64_t line, uint64_t type, uint64_t value)
{
    trace_exit(&(span_exit){NULL, line, type, value, STACK_POINTER()});
}

uint64_t jitlamp_trace_mark(void)
{
    int saved_errno = errno;
    lane *lane = take_free_lane(STACK_POINTER(), false);
    uint64_t depth = 0;
    if (lane) {
        end_dead_spans(lane, &(hit){.stack_pointer = STACK_POINTER()});
        depth = (uint64_t)lane->depth + lane->excess;
        lane_give_back(lane);
    }
    errno = saved_errno;
    return depth;
}

void jitlamp_trace_unwind(uint64_t mark)
{
    int saved_errno = errno;
    lane *lane = take_free_lane(STACK_POINTER(), false);
    if (lane) {
        unwind_to(lane, mark);
        if (mark - lane->depth < lane->excess)
            lane->excess = (uint32_t)(mark - lane->depth);
        lane_give_back(lane);
    }
    errno = saved_errno;
}

void jitlamp_trace_suspend(bool is_suspended)
{
    if (is_suspended)
        tracer.obstacles |= OBSTACLE_SUSPENDED;
    else
        tracer.obstacles &= ~(uint32_t)OBSTACLE_SUSPENDED;
}

uint64_t jitlamp_trace_lost(void)
{
    return tracer.lost;
}
