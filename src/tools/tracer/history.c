#include "tools/tracer/history.h"

#include "containers/keyed.h"
#include "tools/events/namer.h"

typedef struct thread_history {
    uint64_t events_left;
    size_t first_span;
    size_t span_count;
    /* The coroutine of its last event, if that was in one; and the spans that it left open. */
    uint64_t coroutine;
    size_t coroutine_span_count;
} thread_history;

typedef struct history {
    const rings *rings;
    const history_visitor *visitor;
    process *process;
    uint64_t last;
    trace_files files;
    bool is_second_pass;
    map numbers;      /* from a thread's id to its index, plus one */
    map last_threads; /* from a coroutine to the thread that last ran it, as in `numbers` */
    map open_entries; /* of coroutines' spans, as entry_key has them */
    thread_history *threads;
    bool *is_span_told;
    trace_header header; /* for entries that have no block */
} history;

/* In a crash, spans are open and rings have gone round. The second pass would repeat the first's
 * faults, but only it names code, and so has notes. */
static void take_fault(void *context, trace_fault fault, const char *message)
{
    history *history = context;
    const char *path = history->files.paths.items[0];
    size_t skipped = strncmp(message, path, strlen(path)) ? 0 : strlen(path);
    if (history->is_second_pass ? fault == FAULT_NOTE
                                : fault == FAULT_DAMAGE || fault == FAULT_MISSING)
        process_warn(history->process, "the trace%s%s", skipped ? "" : ": ", message + skipped);
}

static uint64_t coroutine_of(const merged_event *merged)
{
    return merged->event.coroutine ? (uint64_t)merged->process << 32 | merged->event.coroutine : 0;
}

static uint64_t entry_key(const merged_event *entry)
{
    return hash_mix(hash_mix(coroutine_of(entry), entry->event.depth), entry->event.time);
}

/* The thread in whose report a coroutine's open spans go, or NULL. */
static thread_history *thread_of_coroutine(const history *history, const merged_event *merged)
{
    uint64_t coroutine = coroutine_of(merged), number = map_get(&history->last_threads, coroutine);
    return coroutine && number && history->threads[number - 1].coroutine == coroutine
               ? &history->threads[number - 1]
               : NULL;
}

static bool count_event(void *context, const merged_event *merged)
{
    history *history = context;
    uint64_t number = map_get(&history->numbers, merged->event.thread_id);
    if (!number)
        return true;
    thread_history *thread = &history->threads[number - 1];
    thread->events_left++;
    thread->coroutine = coroutine_of(merged);
    thread->coroutine_span_count =
        thread->coroutine ? merged->event.depth + (merged->event.type == TRACE_ENTRY) : 0;
    return !thread->coroutine || map_put(&history->last_threads, thread->coroutine, number);
}

static bool note_open_entry(void *context, const merged_event *entry)
{
    history *history = context;
    return !thread_of_coroutine(history, entry) ||
           map_put(&history->open_entries, entry_key(entry), 1);
}

/* No lane has these, so they follow the thread's own. */
static void tell_coroutine_span(history *history, const merged_event *entry)
{
    const thread_history *thread = thread_of_coroutine(history, entry);
    if (thread && entry->event.depth < thread->coroutine_span_count &&
        map_get(&history->open_entries, entry_key(entry)))
        history->visitor->open_span(history->visitor->context, (size_t)(thread - history->threads),
                                    thread->span_count + entry->event.depth,
                                    thread->span_count + thread->coroutine_span_count, entry);
}

static void tell_span(history *history, size_t thread, size_t index, const merged_event *entry)
{
    const thread_history *own = &history->threads[thread];
    bool *is_told = &history->is_span_told[own->first_span + index];
    if (!*is_told)
        history->visitor->open_span(history->visitor->context, thread, index,
                                    own->span_count + own->coroutine_span_count, entry);
    *is_told = true;
}

/* False if the trace has nothing of its process. */
static bool make_entry(history *history, const lane_span *span, size_t depth, merged_event *entry)
{
    uint64_t number = map_get(&history->files.process_numbers, span->process);
    const trace_site *site =
        number ? trace_files_site(&history->files, (uint32_t)number - 1, span->site) : NULL;
    if (!number || !process_allocated(history->process, site))
        return false;
    const trace_process *process = &history->files.processes.items[number - 1];
    uint64_t since = span->ticks - process->epoch_ticks;
    *entry = (merged_event){.event = {.site = &site->info,
                                      .type = TRACE_ENTRY,
                                      .time = process->start,
                                      .depth = depth,
                                      .thread_id = (uint32_t)(span->key >> 8)},
                            .site = site,
                            .header = &history->header};
    entry->event.time += (int64_t)since < 0 ? 0 : trace_nanoseconds(since, process->rate);
    return true;
}

static bool take_event(void *context, const merged_event *merged)
{
    history *history = context;
    const trace_event *event = &merged->event;
    uint64_t number = map_get(&history->numbers, event->thread_id);
    if (event->coroutine && event->type == TRACE_ENTRY)
        tell_coroutine_span(history, merged);
    if (!number)
        return true;
    thread_history *thread = &history->threads[number - 1];
    if (thread->events_left-- <= history->last)
        history->visitor->event(history->visitor->context, number - 1, merged);
    if (event->type != TRACE_ENTRY || event->coroutine || event->depth >= thread->span_count)
        return true;
    const lane_span *span = &history->rings->spans.items[thread->first_span + event->depth];
    merged_event open;
    if (make_entry(history, span, event->depth, &open) && open.site == merged->site &&
        open.event.time == event->time)
        tell_span(history, number - 1, event->depth, merged);
    return true;
}

static void tell_overwritten_spans(history *history, size_t index)
{
    const thread_history *thread = &history->threads[index];
    merged_event entry;
    for (size_t at = 0; at < thread->span_count; at++)
        if (make_entry(history, &history->rings->spans.items[thread->first_span + at], at, &entry))
            tell_span(history, index, at, &entry);
}

static bool list_threads(history *history, process *process)
{
    const lane_span *spans = history->rings->spans.items;
    size_t span_count = history->rings->spans.count;
    history->threads = calloc(process->threads.count + 1, sizeof *history->threads);
    history->is_span_told = calloc(span_count + 1, sizeof(bool));
    for (size_t at = 0; history->threads && at < process->threads.count; at++) {
        uint64_t id = process->threads.items[at].own_id;
        if (!id || map_get(&history->numbers, id))
            continue;
        size_t first = keyed_rank(spans, span_count, sizeof *spans, (id << 8) - 1);
        size_t end = keyed_rank(spans, span_count, sizeof *spans, id << 8 | UINT8_MAX);
        history->threads[at] = (thread_history){.first_span = first, .span_count = end - first};
        if (!map_put(&history->numbers, id, at + 1))
            return false;
    }
    return history->threads && history->is_span_told;
}

static bool read_events(history *history, process *process)
{
    if (!list_threads(history, process) || !namer_attach(&history->files, history->rings->paths) ||
        !trace_merge(&history->files, &(merge_visitor){count_event, note_open_entry, history}))
        return false;
    for (size_t at = 0; at < process->threads.count; at++) {
        thread_history *thread = &history->threads[at];
        if (map_get(&history->last_threads, thread->coroutine) != at + 1) /* it has moved on */
            thread->coroutine_span_count = 0;
    }
    history->is_second_pass = true;
    if (!trace_merge(&history->files, &(merge_visitor){.event = take_event, .context = history}))
        return false;
    for (size_t at = 0; at < process->threads.count; at++)
        tell_overwritten_spans(history, at);
    return true;
}

void history_visit(const rings *rings, process *process, uint64_t last,
                   const history_visitor *visitor)
{
    if (rings_are_empty(rings))
        return;
    history history = {rings,
                       visitor,
                       process,
                       last,
                       .files = {.report = take_fault, .context = &history},
                       .header.process_id = process->own_id};
    jitlamp_error error;
    if (trace_files_open_descriptor(&history.files, rings->descriptor, &error))
        process_warn_of(process, &error);
    else
        process_allocated(process, read_events(&history, process));
    namer_detach(&history.files);
    trace_files_close(&history.files);
    map_release(&history.numbers);
    map_release(&history.last_threads);
    map_release(&history.open_entries);
    free(history.threads);
    free(history.is_span_told);
}
