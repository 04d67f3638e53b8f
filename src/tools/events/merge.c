#include "tools/events/merge.h"

#include <inttypes.h>

typedef struct unmatched_entry {
    const trace_site *site;
    uint64_t ticks;
    uint64_t inner_time;
    void *kept;
} unmatched_entry;

typedef struct ring_reader {
    uint64_t time; /* of `record` */
    const uint64_t *record;
    size_t next_block;
    size_t end_block;
    uint32_t number;
    uint32_t process;
    bool has_begun;
    bool is_fresh;     /* `record` is the first of its block */
    bool is_uncertain; /* records have been skipped since the depth was last known */
    uint64_t records;  /* before `record` */
    uint64_t unseen;   /* open spans whose entries came before the trace or a gap */
    trace_header thread;
    VECTOR(unmatched_entry) spans;
    block_reader reader;
} ring_reader;

typedef struct event_merge {
    trace_files *files;
    const merge_visitor *visitor;
    VECTOR(ring_reader *) heap;
    map lanes; /* from a thread and a lane to the ring that it last used */
} event_merge;

static uint64_t time_of(const event_merge *merge, const ring_reader *ring, uint64_t ticks)
{
    const trace_process *process = &merge->files->processes.items[ring->process];
    uint64_t since = ticks - process->epoch_ticks;
    return process->start + ((int64_t)since < 0 ? 0 : trace_nanoseconds(since, process->rate));
}

static bool advance(event_merge *merge, ring_reader *ring)
{
    trace_files *files = merge->files;
    while (!(ring->record = block_next(files, &ring->reader))) {
        if (ring->next_block == ring->end_block)
            return false;
        block_load(files, &ring->reader, files->blocks.items[ring->next_block++]);
        ring->is_fresh = true;
        ring->is_uncertain |= ring->reader.has_skipped;
        ring->reader.has_skipped = false;
    }
    ring->time = time_of(merge, ring, ring->record[1]);
    return true;
}

static uint64_t lane_key(const ring_reader *ring, uint32_t lane)
{
    return hash_mix(ring->process, (uint64_t)ring->thread.thread_id << 8 | lane);
}

/* `fault` is FAULT_KINDS where a gap or damage has been reported, which explains it. */
static bool abandon_innermost(event_merge *merge, ring_reader *ring, trace_fault fault)
{
    unmatched_entry *span = &ring->spans.items[--ring->spans.count];
    const jitlamp_site_info *info = &span->site->info;
    merged_event entry = {.event = {.site = info,
                                    .type = TRACE_ENTRY,
                                    .time = time_of(merge, ring, span->ticks),
                                    .depth = ring->unseen + ring->spans.count,
                                    .thread_id = ring->thread.thread_id},
                          .site = span->site,
                          .header = &ring->thread,
                          .ring = ring->number,
                          .kept = &span->kept};
    if (fault != FAULT_KINDS)
        trace_files_report(merge->files, fault, 1, "thread %u: %s:%s, entered at %.9f, %s",
                           ring->thread.thread_id, info->component, info->name,
                           (double)entry.event.time / 1e9,
                           fault == FAULT_OPEN ? "is still open at the end" : "has no exit");
    return !merge->visitor->abandoned || merge->visitor->abandoned(merge->visitor->context, &entry);
}

static bool abandon_all(event_merge *merge, ring_reader *ring, trace_fault fault)
{
    bool goes_on = true;
    while (goes_on && ring->spans.count)
        goes_on = abandon_innermost(merge, ring, fault);
    if (ring->unseen && fault == FAULT_OPEN)
        trace_files_report(merge->files, fault, ring->unseen,
                           "thread %u: spans from before its oldest event are still open: %" PRIu64,
                           ring->thread.thread_id, ring->unseen);
    return goes_on;
}

static bool enter_block(event_merge *merge, ring_reader *ring)
{
    const trace_header *header = &ring->reader.block.header;
    bool has_gap = header->before != ring->records;
    if (has_gap && !ring->has_begun)
        trace_files_report(merge->files, FAULT_OVERWRITTEN, header->before,
                           "thread %u: %" PRIu64 " older events were overwritten or rotated out",
                           header->thread_id, header->before);
    else if (header->before > ring->records)
        trace_files_report(merge->files, FAULT_MISSING, header->before - ring->records,
                           "thread %u: %" PRIu64 " events are missing before %.9f",
                           header->thread_id, header->before - ring->records,
                           (double)ring->time / 1e9);
    if (header->depth != ring->unseen + ring->spans.count || (has_gap && !ring->is_uncertain)) {
        if (!abandon_all(merge, ring, has_gap ? FAULT_KINDS : FAULT_UNBALANCED))
            return false;
        ring->unseen = header->depth;
    }
    ring->thread = *header;
    ring->records = header->before;
    ring->has_begun = true;
    ring->is_fresh = ring->is_uncertain = false;
    return map_put(&merge->lanes, lane_key(ring, header->lane), (uintptr_t)ring);
}

/* Leaves the exit's own entry innermost, if it is there. */
static bool pair_exit(event_merge *merge, ring_reader *ring, merged_event *exit)
{
    uint64_t entered = ring->record[2], start = time_of(merge, ring, entered);
    exit->event.duration = ring->time > start ? ring->time - start : 0;
    while (ring->spans.count) {
        unmatched_entry *span = &ring->spans.items[ring->spans.count - 1];
        exit->has_entry = span->ticks == entered && span->site == exit->site;
        if (exit->has_entry || span->ticks < entered)
            break;
        if (!abandon_innermost(merge, ring, ring->is_uncertain ? FAULT_KINDS : FAULT_UNBALANCED))
            return false;
    }
    if (exit->has_entry) {
        unmatched_entry *span = &ring->spans.items[--ring->spans.count];
        exit->kept = &span->kept;
        exit->inner_time = span->inner_time;
    } else if (!ring->spans.count && ring->unseen) {
        ring->unseen--;
    } else if (!ring->is_uncertain) {
        trace_files_report(merge->files, FAULT_UNBALANCED, 1,
                           "thread %u: the exit of %s:%s at %.9f has no entry",
                           ring->thread.thread_id, exit->site->info.component,
                           exit->site->info.name, (double)ring->time / 1e9);
    }
    if (ring->spans.count)
        ring->spans.items[ring->spans.count - 1].inner_time += exit->event.duration;
    return true;
}

static bool visit(event_merge *merge, ring_reader *ring)
{
    if (ring->is_fresh && !enter_block(merge, ring))
        return false;
    ring->is_uncertain |= ring->reader.has_skipped;
    ring->records++;
    uint64_t head = *ring->record;
    trace_record_type type = TRACE_HEAD_TYPE(head);
    if (type > TRACE_EXIT || (type == TRACE_EXIT && TRACE_HEAD_WORDS(head) < 3))
        return true; /* for a later version */
    const trace_site *site = trace_files_site(merge->files, ring->process, TRACE_HEAD_SITE(head));
    if (!site)
        return false;
    merged_event merged = {.event = {.site = &site->info,
                                     .type = type,
                                     .namer = merge->files->namer,
                                     .words = ring->record + 2,
                                     .word_count = TRACE_HEAD_WORDS(head) - 2,
                                     .time = ring->time,
                                     .thread_id = ring->thread.thread_id},
                           .site = site,
                           .header = &ring->thread,
                           .ring = ring->number};
    if (type == TRACE_EXIT && !pair_exit(merge, ring, &merged))
        return false;
    merged.event.depth = ring->unseen + ring->spans.count;
    for (uint32_t lane = 0; lane < ring->thread.lane && lane < TRACE_LANES; lane++) {
        const struct ring_reader *outer =
            (struct ring_reader *)map_get(&merge->lanes, lane_key(ring, lane));
        merged.event.depth += outer ? outer->unseen + outer->spans.count : 0;
    }
    if (type == TRACE_ENTRY) {
        if (!VECTOR_PUSH(&ring->spans, (unmatched_entry){site, ring->record[1], 0, NULL}))
            return false;
        merged.kept = &ring->spans.items[ring->spans.count - 1].kept;
    }
    return merge->visitor->event(merge->visitor->context, &merged);
}

static bool is_earlier(const ring_reader *one, const ring_reader *other)
{
    return one->time != other->time ? one->time < other->time : one->number < other->number;
}

static void sift_down(ring_reader **heap, size_t count, size_t at)
{
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && is_earlier(heap[child + 1], heap[child]);
        if (!is_earlier(heap[child], heap[at]))
            return;
        ring_reader *parent = heap[at];
        heap[at] = heap[child];
        heap[child] = parent;
    }
}

static bool make_rings(event_merge *merge)
{
    const block_position *blocks = merge->files->blocks.items;
    for (size_t first = 0, end = 0; first < merge->files->blocks.count; first = end) {
        while (end < merge->files->blocks.count && blocks[end].process == blocks[first].process &&
               blocks[end].ring == blocks[first].ring)
            end++;
        ring_reader *ring = calloc(1, sizeof *ring);
        if (!ring)
            return false;
        ring->next_block = first;
        ring->end_block = end;
        ring->process = blocks[first].process;
        ring->number = (uint32_t)merge->heap.count;
        bool has_events = advance(merge, ring);
        if (!has_events || !VECTOR_PUSH(&merge->heap, ring)) {
            free(ring);
            if (has_events)
                return false;
        }
    }
    return true;
}

bool trace_merge(trace_files *files, const merge_visitor *visitor)
{
    event_merge merge = {.files = files, .visitor = visitor};
    bool goes_on = make_rings(&merge);
    ring_reader **heap = merge.heap.items;
    size_t live = merge.heap.count;
    for (size_t at = live / 2; at--;)
        sift_down(heap, live, at);
    while (goes_on && live) {
        ring_reader *ring = heap[0];
        goes_on = visit(&merge, ring);
        if (!advance(&merge, ring)) {
            heap[0] = heap[--live];
            heap[live] = ring;
        }
        sift_down(heap, live, 0);
    }
    for (size_t at = merge.heap.count; at--;) {
        bool is_explained = heap[at]->is_uncertain || heap[at]->reader.has_skipped;
        goes_on = goes_on && abandon_all(&merge, heap[at], is_explained ? FAULT_KINDS : FAULT_OPEN);
        free(heap[at]->spans.items);
        free(heap[at]);
    }
    free((void *)heap);
    map_release(&merge.lanes);
    return goes_on;
}
