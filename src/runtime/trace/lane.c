#include "runtime/trace/lane.h"

#include "runtime/trace/outputs.h"

#include <pthread.h>
#include <string.h>
#include <sys/mman.h>

THREAD_LOCAL lane *volatile thread_lane;

static lane *_Atomic all_lanes;
static lane *free_lanes;
static pthread_key_t thread_key;
static bool has_thread_key;

__attribute__((used)) trace_landmark landmark = {
    .magic = TRACE_LANDMARK_MAGIC,
    .self = &landmark,
    .generation = &tracer.generation,
    .process = &tracer.process,
    .lanes = &all_lanes,
    .lane = {.next = offsetof(lane, next),
             .number = offsetof(lane, number),
             .header = offsetof(lane, ring.next),
             .block = offsetof(lane, ring.block),
             .at = offsetof(lane, ring.at),
             .piece_count = offsetof(lane, ring.piece_count),
             .pieces = offsetof(lane, ring.pieces),
             .depth = offsetof(lane, depth),
             .spans = offsetof(lane, spans)},
    .span = {.size = sizeof(open_span),
             .site = offsetof(open_span, site),
             .ticks = offsetof(open_span, ticks),
             .destinations = offsetof(open_span, destinations)},
    .site_id = offsetof(site, id),
};

lane *lanes_first(void)
{
    return all_lanes;
}

void lanes_watch_threads(void (*at_thread_end)(void *))
{
    has_thread_key = !pthread_key_create(&thread_key, at_thread_end);
}

void lanes_stop_watching_threads(void)
{
    if (has_thread_key && output_lock_lightly()) {
        has_thread_key = false;
        pthread_key_delete(thread_key);
        output_unlock();
    }
}

void lanes_stream_open_blocks(void)
{
    for (lane *lane = all_lanes; lane; lane = lane->next)
        ring_stream_open_block(&lane->ring);
}

static void *map_memory(size_t bytes)
{
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return memory == MAP_FAILED ? NULL : memory;
}

/* A signal handler may jump out between any two stores, so each leaves the lane usable. */
bool lane_reserve_span(lane *lane)
{
    uint32_t room = lane->room;
    if (lane->depth < room)
        return true;
    uint32_t more = 8 * room < JITLAMP_TRACE_MAX_DEPTH ? 8 * room : JITLAMP_TRACE_MAX_DEPTH;
    open_span *old = lane->spans, *spans = more > room ? map_memory(more * sizeof *spans) : NULL;
    if (!spans)
        return false;
    memcpy(spans, old, room * sizeof *spans);
    atomic_signal_fence(memory_order_seq_cst);
    lane->spans = spans;
    atomic_signal_fence(memory_order_seq_cst);
    lane->room = more;
    if (old != lane->first_spans)
        munmap(old, room * sizeof *old);
    return true;
}

static lane *map_lane(void)
{
    lane *lane = map_memory(sizeof *lane);
    if (!lane)
        return NULL;
    lane->spans = lane->first_spans;
    lane->room = FIRST_SPANS;
    lane->next = all_lanes;
    all_lanes = lane;
    return lane;
}

static void free_lane(lane *lane)
{
    lane->holder = lane->depth = lane->excess = 0;
    memset(lane->depths, 0, sizeof lane->depths);
    lane->stack = lane->alternate_stack = (stack_extent){0};
    lane->ring.deadline = lane->ring.next.depth = 0;
    lane->was_abandoned = false;
    lane->is_in_callback = lane->is_in_lookup = false;
    lane->inner = NULL;
    lane->next_free = free_lanes;
    free_lanes = lane;
}

static void attach(lane *volatile *link, uint32_t number)
{
    if (!output_lock())
        return;
    lane *lane = *link ? NULL : free_lanes ? free_lanes : map_lane();
    if (lane) {
        free_lanes = lane == free_lanes ? lane->next_free : NULL;
        lane->number = number;
        *link = lane;
        /* glibc allocates here only for keys past the 32nd, and a constructor made this one. */
        if (has_thread_key)
            pthread_setspecific(thread_key, &thread_key);
    }
    output_unlock();
}

/* The exits of spans that an earlier generation saw open belong to no file. If only the rings were
 * lost, the other destinations still get them. */
static void renew(lane *lane)
{
    bool is_same_trace = tracer_has_started() && lane->ring.generation >= tracer.first_generation;
    ring_reset(&lane->ring);
    memset(lane->depths, 0, is_same_trace ? sizeof lane->depths[RECORDED] : sizeof lane->depths);
    for (uint32_t at = 0; at < lane->depth; at++)
        lane->spans[at].destinations &= is_same_trace ? ~(uint32_t)JITLAMP_TRACE_RECORD : 0;
}

void lanes_replace_lost_rings(void)
{
    if (!tracer_has_started())
        return;
    outputs_check_rings();
    if (!(atomic_fetch_and(&tracer.obstacles, ~(uint32_t)OBSTACLE_RINGS_LOST) &
          OBSTACLE_RINGS_LOST))
        return;
    uint64_t lost_generation = atomic_fetch_add(&tracer.generation, 2);
    for (const lane *lane = all_lanes; lane; lane = lane->next)
        if (lane->ring.generation == lost_generation)
            outputs_count_lost_ring(lane->ring.records, lane->ring.streamed);
    outputs_flush();
}

/* A handler that has interrupted an event may leave by siglongjmp. */
static bool is_abandoned(lane *lane, uintptr_t stack_pointer)
{
    if (stack_pointer < lane->holder)
        return false;
    stack_find(&lane->stack);
    return stack_holds(&lane->stack, stack_pointer) && stack_holds(&lane->stack, lane->holder) &&
           !stack_is_alternate();
}

lane *lane_take(uintptr_t stack_pointer, bool may_create)
{
    if (tracer_missed_fork())
        return NULL;
    if (tracer.obstacles & OBSTACLE_RINGS_LOST && output_lock()) {
        lanes_replace_lost_rings();
        output_unlock();
    }
    lane *volatile *link = &thread_lane;
    for (uint32_t number = 0; number < TRACE_LANES; number++, link = &(*link)->inner) {
        if (!*link && may_create)
            attach(link, number);
        lane *lane = *link;
        if (!lane)
            break;
        if (lane->holder && !is_abandoned(lane, stack_pointer))
            continue;
        lane->was_abandoned |= lane->holder != 0;
        lane->holder = stack_pointer;
        atomic_signal_fence(memory_order_seq_cst);
        if (lane->ring.generation == tracer.generation)
            return lane;
        if (!output_lock()) {
            lane_give_back(lane);
            break;
        }
        renew(lane);
        output_unlock();
        return lane;
    }
    return NULL;
}

/* An entry is recorded and then opened, and an exit is closed and then recorded. So the ring may
 * have one more open span than the lane, which is still in the lane's next slot. */
void lane_repair(lane *lane)
{
    uint64_t entry_ticks = 0, in_ring = ring_repair(&lane->ring, &entry_ticks);
    lane->is_in_callback = lane->is_in_lookup = lane->was_abandoned = false;
    memset(lane->depths, 0, sizeof lane->depths);
    for (uint32_t at = 0; at < lane->depth; at++)
        for (size_t one = 0; one < DESTINATION_COUNT; one++)
            lane->depths[one] += lane->spans[at].destinations >> one & 1;
    if (in_ring <= lane->depths[RECORDED] || lane->depth == lane->room)
        return;
    open_span *span = &lane->spans[lane->depth++];
    span->destinations = JITLAMP_TRACE_RECORD;
    span->ticks = entry_ticks ? entry_ticks : span->ticks;
    lane->depths[RECORDED]++;
}

void lanes_release_own(void)
{
    uint64_t signals = signals_block();
    for (lane *lane = thread_lane; lane; lane = lane->inner)
        ring_end_block(&lane->ring);
    if (output_lock()) {
        for (lane *lane = thread_lane, *inner; lane; lane = inner) {
            inner = lane->inner;
            free_lane(lane);
        }
        thread_lane = NULL;
        output_unlock();
    }
    signals_restore(signals);
}

bool lane_is_own(const lane *wanted)
{
    const lane *lane = thread_lane;
    while (lane && lane != wanted)
        lane = lane->inner;
    return lane;
}

void lanes_enter_child(bool is_torn)
{
    free_lanes = NULL;
    for (lane *lane = all_lanes; lane; lane = lane->next) {
        if (lane_is_own(lane))
            continue;
        lane->ring.piece_count = is_torn ? 0 : lane->ring.piece_count;
        free_lane(lane);
    }
    lanes_drop_idle_rings();
}

void lanes_drop_idle_rings(void)
{
    for (lane *lane = free_lanes; lane; lane = lane->next_free)
        renew(lane);
    for (lane *lane = thread_lane; lane; lane = lane->inner)
        if (!lane->holder)
            renew(lane);
}
