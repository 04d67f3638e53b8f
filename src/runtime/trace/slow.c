/* The slow path, and the functions that generated code and the flag build call. */
#include "base/descriptor.h"
#include "runtime/trace/choices.h"
#include "runtime/trace/coroutines.h"
#include "runtime/trace/deliver.h"
#include "runtime/trace/hit.h"
#include "runtime/trace/outputs.h"
#include "runtime/trace/primary.h"
#include "runtime/trace/request.h"
#include "runtime/trace/snap.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    MOST_SPINS = 1000 /* a test may have frozen the clock */
};

/* Of the caller, or a little below it. */
#define STACK_POINTER() ((uintptr_t)__builtin_frame_address(0))

static void end_innermost(lane *lane, uint64_t type, uint64_t value)
{
    lane->excess = 0;
    deliver_exit(lane, &lane->spans[--lane->depth], type, value, NULL);
}

static void unwind_to(lane *lane, uint64_t depth, unwinding_time time)
{
    while (lane->depth > depth)
        end_innermost(lane, JITLAMP_RESULT_UNWOUND, time);
}

static void end_dead_spans(lane *lane, const hit *hit)
{
    uint32_t dead = hit_dead_spans(lane, hit);
    if (dead && !stack_is_alternate())
        unwind_to(lane, lane->depth - dead, UNWOUND_NOTICED_LATER);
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
        end_dead_spans(lanes[count], &(hit){.stack_pointer = STACK_POINTER()});
        unwind_to(lanes[count], 0, lanes[count]->number ? UNWOUND_NOTICED_LATER : UNWOUND_ON_TIME);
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

static void count_lost_hit(uint32_t actions)
{
    if (actions & JITLAMP_TRACE_RECORD && !tracer_missed_fork())
        outputs_count_lost();
    else if (actions & (JITLAMP_TRACE_PRINT | JITLAMP_TRACE_CALLBACK))
        tracer.lost++;
}

/* A handler on an alternate stack nests in the code that it interrupted. */
static bool is_in_coroutine(lane *lane, uintptr_t stack_pointer)
{
    stack_find(&lane->stack);
    if (stack_holds(&lane->stack, stack_pointer))
        return false;
    stack_find_alternate(&lane->alternate_stack);
    return !stack_holds(&lane->alternate_stack, stack_pointer);
}

/* Returns a span's token. */
static uint64_t trace_in_lane(lane *lane, const site *site, const hit *hit, uint32_t destinations)
{
    bool is_span = site->info.kind == JITLAMP_SITE_SPAN;
    bool is_apart = is_in_coroutine(lane, hit->stack_pointer) || hit_is_loose(hit, site);
    end_dead_spans(lane, hit);
    if (is_apart)
        return coroutine_hit(lane, site, hit, destinations);
    if (is_span && !lane_reserve_span(lane)) {
        lane->excess += !hit->has_token;
        count_lost_hit(destinations);
        return TOKEN_EMPTY;
    }
    open_span span = deliver_hit(lane, site, hit, destinations, NULL);
    /* With no token, the exit will look for the span even if no destination got it. */
    if (is_span && (span.destinations || !hit->has_token)) {
        lane->spans[lane->depth] = span;
        atomic_signal_fence(memory_order_seq_cst);
        lane->depth++;
    }
    return TOKEN_OF(span.ticks, span.destinations);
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

/* Returns a span's token. */
static uint64_t trace_hit(const hit *hit)
{
    uint64_t token = fast_hit(hit);
    if (token)
        return token;
    if (!request_sees_hit(hit->copy))
        return TOKEN_EMPTY;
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
        token = trace_in_lane(lane, site, hit, destinations);
        lane_give_back(lane);
    } else {
        count_lost_hit(destinations);
    }
    run_triggers(site, due);
    errno = saved_errno;
    return token ? token : TOKEN_EMPTY;
}

/* Ends the span, and those inside it, which were skipped. False if the lane does not have it. */
static bool exit_in_lane(lane *lane, const span_exit *exit)
{
    if (exit->token & TOKEN_IN_COROUTINE ||
        (!exit->token && is_in_coroutine(lane, exit->stack_pointer)))
        return false;
    if (!exit->token) {
        end_dead_spans(lane, &(hit){.stack_pointer = exit->stack_pointer});
        if (lane->excess)
            return lane->excess--;
    }
    for (uint32_t depth = lane->depth; depth; depth--)
        if (exit_is_of(exit, &lane->spans[depth - 1])) {
            unwind_to(lane, depth, UNWOUND_NOTICED_LATER);
            end_innermost(lane, exit->type, exit->value);
            return true;
        }
    return !exit->token;
}

static void trace_exit(const span_exit *exit)
{
    if (fast_exit(exit) || (!thread_lane && !tracer_has_started()))
        return;
    int saved_errno = errno;
    lane *lane = take_free_lane(exit->stack_pointer, true);
    if (lane) {
        if (!exit_in_lane(lane, exit))
            coroutine_exit(lane, exit);
        lane_give_back(lane);
    } else {
        count_lost_hit(TOKEN_DESTINATIONS(exit->token));
    }
    errno = saved_errno;
}

__attribute__((used)) void slow_from_trampoline(uint64_t *saved, const uint8_t *way_back)
{
    hit hit;
    span_exit exit;
    if (hit_decode(saved, way_back, &hit, &exit))
        trace_exit(&exit);
    else if (hit.has_token)
        saved[SAVED_TOKEN] = trace_hit(&hit);
    else
        trace_hit(&hit);
}

static inline __attribute__((always_inline)) uint64_t emit(const jitlamp_site *site,
                                                           const uint64_t *arguments,
                                                           const void *frame, const void *frame_end,
                                                           bool has_token)
{
    if (!site || !site->site)
        return TOKEN_EMPTY;
    bool is_span = site->site->info.kind == JITLAMP_SITE_SPAN;
    return trace_hit(&(hit){.copy = site,
                            .words = arguments,
                            .word_indices = ARGUMENTS_IN_ORDER,
                            .frame = is_span ? frame : NULL,
                            .stack_pointer = STACK_POINTER(),
                            .frame_end = is_span ? (uintptr_t)frame_end : 0,
                            .caller = (uintptr_t)__builtin_return_address(0),
                            .has_token = has_token && is_span});
}

void jitlamp_trace_emit(const jitlamp_site *site, const uint64_t *arguments, const void *frame)
{
    FORWARD_TO_PRIMARY(jitlamp_trace_emit, site, arguments, frame);
    emit(site, arguments, frame, NULL, false);
}

uint64_t jitlamp_trace_enter(const jitlamp_site *site, const uint64_t *arguments, const void *frame)
{
    FORWARD_TO_PRIMARY(jitlamp_trace_enter, site, arguments, frame);
    return emit(site, arguments, frame, NULL, true);
}

uint64_t jitlamp__site_enter(const jitlamp_site *site, const uint64_t *arguments, const void *frame,
                             const void *frame_end)
{
    FORWARD_TO_PRIMARY(jitlamp__site_enter, site, arguments, frame, frame_end);
    return emit(site, arguments, frame, frame_end, true);
}

void jitlamp_trace_exit(const jitlamp_site *site, jitlamp_result_kind type, uint64_t value)
{
    FORWARD_TO_PRIMARY(jitlamp_trace_exit, site, type, value);
    if (site)
        trace_exit(&(span_exit){site->site, NULL, 0, 0, type, value, STACK_POINTER()});
}

void jitlamp_trace_leave(const jitlamp_site *site, uint64_t token, jitlamp_result_kind type,
                         uint64_t value)
{
    FORWARD_TO_PRIMARY(jitlamp_trace_leave, site, token, type, value);
    if (site && token)
        trace_exit(&(span_exit){site->site, NULL, 0, token, type, value, STACK_POINTER()});
}

void jitlamp__site_leave(uint64_t token, const char *text, uint64_t line, uint64_t type,
                         uint64_t value)
{
    FORWARD_TO_PRIMARY(jitlamp__site_leave, token, text, line, type, value);
    trace_exit(&(span_exit){NULL, text, line, token, type, value, STACK_POINTER()});
}

/* Ticks that are later than those of every span so far, and not later than any to come. */
static uint64_t next_ticks(void)
{
    uint64_t before = clock_ticks(), now = before;
    for (int spin = 0; now == before && spin < MOST_SPINS; spin++)
        now = clock_ticks();
    return now;
}

/* On a thread's own stack, a mark is the lane's depth. In a coroutine, which may have moved to
 * another thread by the time of the jump, it is a token. */
uint64_t jitlamp_trace_mark(void)
{
    FORWARD_TO_PRIMARY(jitlamp_trace_mark, );
    int saved_errno = errno;
    lane *lane = take_free_lane(STACK_POINTER(), coroutines_were_traced());
    uint64_t mark = 0;
    if (lane) {
        end_dead_spans(lane, &(hit){.stack_pointer = STACK_POINTER()});
        mark = is_in_coroutine(lane, STACK_POINTER()) ? TOKEN_OF(next_ticks(), 0)
                                                      : (uint64_t)lane->depth + lane->excess;
        lane_give_back(lane);
    }
    errno = saved_errno;
    return mark;
}

void jitlamp_trace_unwind(uint64_t mark)
{
    FORWARD_TO_PRIMARY(jitlamp_trace_unwind, mark);
    int saved_errno = errno;
    lane *lane = take_free_lane(STACK_POINTER(), coroutines_were_traced());
    if (lane && is_in_coroutine(lane, STACK_POINTER())) {
        uint64_t now = clock_ticks();
        coroutine_unwind(lane, STACK_POINTER(), mark ? TOKEN_FULL_TICKS(mark, now) : 0);
    } else if (lane) {
        unwind_to(lane, mark, UNWOUND_ON_TIME);
        if (mark - lane->depth < lane->excess)
            lane->excess = (uint32_t)(mark - lane->depth);
    }
    if (lane)
        lane_give_back(lane);
    errno = saved_errno;
}

void slow_leave_coroutines(void)
{
    lane *lane = coroutines_were_traced() ? take_free_lane(STACK_POINTER(), true) : NULL;
    if (lane) {
        coroutine_unwind(lane, 0, 0);
        lane_give_back(lane);
    }
}

void jitlamp_trace_suspend(bool is_suspended)
{
    FORWARD_TO_PRIMARY(jitlamp_trace_suspend, is_suspended);
    if (is_suspended)
        tracer.obstacles |= OBSTACLE_SUSPENDED;
    else
        tracer.obstacles &= ~(uint32_t)OBSTACLE_SUSPENDED;
}

uint64_t jitlamp_trace_lost(void)
{
    FORWARD_TO_PRIMARY(jitlamp_trace_lost, );
    return tracer.lost;
}
