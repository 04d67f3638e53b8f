#include "tools/events/merge.h"

#include "tools/events/coroutines.h"

#include <inttypes.h>
#include <string.h>

enum {
    MOST_REHEARSALS = 4
};

typedef struct unmatched_entry {
    const trace_site *site;
    uint64_t ticks;
    uint64_t inner_time;
    void *kept;
    bool is_loose; /* it is shown as a coroutine's, and is here only for the ring's depth */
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
    uint64_t loose;    /* among `spans` */
    trace_header thread;
    VECTOR(unmatched_entry) spans;
    block_reader reader;
} ring_reader;

typedef struct event_merge {
    trace_files *files;
    const merge_visitor *visitor;
    VECTOR(ring_reader *) heap;
    map lanes; /* from a thread and a lane to the ring that it last used */
    coroutine_reader coroutines;
} event_merge;

static uint64_t shown_depth(const ring_reader *ring)
{
    return ring->unseen + ring->spans.count - ring->loose;
}

/* Spans that began before now may have entries or exits among records that are missing. */
static void note_gap(event_merge *merge, const ring_reader *ring)
{
    uint64_t *since = &merge->coroutines.processes[ring->process].whole_since;
    *since = ring->time > *since ? ring->time : *since;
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
    ring->time = trace_time(files, ring->process, ring->record[1]);
    if (ring->is_uncertain || ring->reader.has_skipped ||
        (ring->is_fresh && ring->reader.block.header.before != ring->records))
        note_gap(merge, ring);
    return true;
}

static uint64_t lane_key(const ring_reader *ring, uint32_t lane)
{
    return hash_mix(ring->process, (uint64_t)ring->thread.thread_id << 8 | lane);
}

static bool abandon_innermost(event_merge *merge, ring_reader *ring, trace_fault fault)
{
    unmatched_entry *span = &ring->spans.items[--ring->spans.count];
    ring->loose -= span->is_loose;
    merged_event entry = {.event = {.site = &span->site->info,
                                    .type = TRACE_ENTRY,
                                    .time = trace_time(merge->files, ring->process, span->ticks),
                                    .depth = shown_depth(ring),
                                    .thread_id = ring->thread.thread_id},
                          .site = span->site,
                          .header = &ring->thread,
                          .process = ring->process,
                          .ring = ring->number,
                          .kept = &span->kept};
    return span->is_loose || merge_abandon(merge->files, merge->visitor, &entry, fault);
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
    uint64_t entered = ring->record[2];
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
        ring->loose -= span->is_loose;
        exit->kept = &span->kept;
        exit->inner_time = span->inner_time;
    } else if (!ring->spans.count && ring->unseen) {
        ring->unseen--;
    } else if (!ring->is_uncertain) {
        merge_report_lone_exit(merge->files, exit);
    }
    return true;
}

/* For the records of a ring that nest in it. */
static bool visit_nested(event_merge *merge, ring_reader *ring, merged_event *merged)
{
    trace_event *event = &merged->event;
    bool is_loose = is_loose_site(merge->coroutines.rules, merged->site);
    if (event->type == TRACE_EXIT && !pair_exit(merge, ring, merged))
        return false;
    event->depth = shown_depth(ring);
    for (uint32_t lane = 0; lane < ring->thread.lane && lane < TRACE_LANES; lane++) {
        const struct ring_reader *outer =
            (struct ring_reader *)map_get(&merge->lanes, lane_key(ring, lane));
        event->depth += outer ? shown_depth(outer) : 0;
    }
    if (event->type == TRACE_ENTRY) {
        if (!VECTOR_PUSH(&ring->spans,
                         (unmatched_entry){merged->site, ring->record[1], 0, NULL, is_loose}))
            return false;
        ring->loose += is_loose;
        merged->kept = &ring->spans.items[ring->spans.count - 1].kept;
    }
    if (is_loose && event->type == TRACE_ENTRY)
        return coroutine_reader_hit(&merge->coroutines, merged, ring->record[1],
                                    (stack_position){0});
    if (is_loose) /* where the host took it to be unwound, it had only been suspended */
        return trace_result_kind(event) == JITLAMP_RESULT_UNWOUND ||
               coroutine_reader_exit(&merge->coroutines, merged, 0, false);
    if (event->type == TRACE_EXIT && ring->spans.count)
        ring->spans.items[ring->spans.count - 1].inner_time += merge_timed_part(merged);
    return merge->visitor->event(merge->visitor->context, merged);
}

static bool visit_coroutine_hit(event_merge *merge, const ring_reader *ring, merged_event *merged)
{
    trace_event *event = &merged->event;
    stack_position position;
    event->word_count -= STACK_POSITION_WORDS;
    memcpy(&position, event->words + event->word_count, sizeof position);
    event->type = event->site->kind == JITLAMP_SITE_SPAN ? TRACE_ENTRY : TRACE_EVENT;
    return coroutine_reader_hit(&merge->coroutines, merged, ring->record[1], position);
}

static bool visit(event_merge *merge, ring_reader *ring)
{
    if (ring->is_fresh && !enter_block(merge, ring))
        return false;
    ring->is_uncertain |= ring->reader.has_skipped;
    ring->records++;
    uint64_t head = *ring->record;
    trace_record_type type = TRACE_HEAD_TYPE(head);
    bool is_unwinding = type == TRACE_COROUTINE_EXIT && !TRACE_HEAD_SITE(head);
    bool is_exit = trace_is_exit(type);
    merged_event merged = {.event = {.type = is_exit ? TRACE_EXIT : type,
                                     .namer = merge->files->namer,
                                     .words = ring->record + 2,
                                     .word_count = TRACE_HEAD_WORDS(head) - 2,
                                     .time = ring->time,
                                     .thread_id = ring->thread.thread_id},
                           .header = &ring->thread,
                           .process = ring->process,
                           .ring = ring->number};
    if (type == TRACE_SITE || type == TRACE_NOTE ||
        merged.event.word_count < (type >= TRACE_COROUTINE_HIT ? 2 : is_exit))
        return true;
    if (is_unwinding)
        return coroutine_reader_unwind(&merge->coroutines, &merged);
    if (!(merged.site = trace_files_site(merge->files, ring->process, TRACE_HEAD_SITE(head))))
        return false;
    merged.event.site = &merged.site->info;
    if (is_exit)
        merge_set_duration(merge->files, &merged);
    if (type == TRACE_COROUTINE_HIT)
        return visit_coroutine_hit(merge, ring, &merged);
    if (type <= TRACE_EXIT)
        return visit_nested(merge, ring, &merged);
    uint64_t stack_pointer = merged.event.words[--merged.event.word_count];
    return coroutine_reader_exit(&merge->coroutines, &merged, stack_pointer,
                                 type == TRACE_LATE_EXIT);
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
        end = trace_files_ring_end(merge->files, first);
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

static bool merge_once(trace_files *files, const merge_visitor *visitor, const nesting_rules *rules,
                       nesting_rules *lessons)
{
    process_coroutines *processes = calloc(files->processes.count + 1, sizeof *processes);
    event_merge merge = {files, visitor,
                         .coroutines = {files, visitor, rules, lessons, .processes = processes}};
    for (size_t at = 0; processes && files->faults[FAULT_LOST] && at < files->processes.count; at++)
        processes[at].whole_since = UINT64_MAX;
    bool goes_on = processes && make_rings(&merge);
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
    goes_on = goes_on && coroutine_reader_finish(&merge.coroutines);
    free((void *)heap);
    free(processes);
    arena_release(&merge.coroutines.arena);
    map_release(&merge.lanes);
    return goes_on;
}

/* It looks only at the records' heads, and so takes a small part of a merge's time. */
static bool has_coroutines(trace_files *files)
{
    block_reader reader;
    for (size_t block = 0; block < files->blocks.count; block++) {
        block_load(files, &reader, files->blocks.items[block]);
        const uint64_t *words = reader.block.words;
        for (size_t at = 0; at < reader.end && TRACE_HEAD_WORDS(words[at]);
             at += TRACE_HEAD_WORDS(words[at]))
            if (TRACE_HEAD_TYPE(words[at]) >= TRACE_COROUTINE_HIT)
                return true;
    }
    return false;
}

static bool skip_event(__attribute__((unused)) void *context,
                       __attribute__((unused)) const merged_event *event)
{
    return true;
}

/* Merges in silence, until the rules for nesting explain every exit. */
static bool rehearse(trace_files *files, nesting_rules *rules)
{
    trace_files before = *files;
    files->report = trace_ignore_fault;
    bool has_memory = true, has_learned = true;
    for (int turn = 0; has_memory && has_learned && turn < MOST_REHEARSALS; turn++) {
        nesting_rules lessons = {.is_narrow = rules->is_narrow};
        size_t loose_count = rules->loose_sites.count;
        has_memory = merge_once(files, &(merge_visitor){.event = skip_event}, rules, &lessons);
        for (size_t site = 0; has_memory && site < files->sites.count; site++)
            if (map_get(&lessons.loose_sites, site))
                has_memory = map_put(&rules->loose_sites, site, 1);
        has_learned =
            lessons.is_narrow != rules->is_narrow || rules->loose_sites.count > loose_count;
        rules->is_narrow = lessons.is_narrow;
        map_release(&lessons.loose_sites);
    }
    files->report = before.report;
    memcpy(files->faults, before.faults, sizeof files->faults);
    return has_memory;
}

bool trace_merge(trace_files *files, const merge_visitor *visitor)
{
    nesting_rules rules = {0};
    bool goes_on = (!has_coroutines(files) || rehearse(files, &rules)) &&
                   merge_once(files, visitor, &rules, NULL);
    map_release(&rules.loose_sites);
    return goes_on;
}
