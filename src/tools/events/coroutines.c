#include "tools/events/coroutines.h"

enum { /* what a span's own words hold */
    OWN_KEPT,
    OWN_INNER_TIME,
    OWN_THREAD,
    OWN_PROCESS_ID
};

static void *allocate(void *arena, size_t bytes)
{
    return arena_allocate(arena, bytes);
}

static coroutine_set *set_of(coroutine_reader *reader, uint32_t process)
{
    coroutine_set *set = &reader->processes[process].set;
    set->allocate = allocate;
    set->context = &reader->arena;
    set->reach = reader->rules->is_narrow ? COROUTINE_NARROW_REACH : COROUTINE_WIDE_REACH;
    return set;
}

static bool tell(coroutine_reader *reader, merged_event *merged, const coroutine *coroutine,
                 uint64_t depth)
{
    merged->event.coroutine = coroutine->number;
    merged->event.depth = depth;
    return reader->visitor->event(reader->visitor->context, merged);
}

/* Its exit may be among records that are missing. */
static bool may_have_ended(const coroutine_reader *reader, uint32_t process, uint64_t ticks)
{
    return trace_time(reader->files, process, ticks) < reader->processes[process].whole_since;
}

static bool abandon_innermost(coroutine_reader *reader, uint32_t process, coroutine *coroutine,
                              trace_fault fault)
{
    coroutine_span span = coroutines_close_span(set_of(reader, process), coroutine);
    const trace_site *site = span.site;
    void *kept = (void *)span.own[OWN_KEPT];
    trace_header header = {.thread_id = (uint32_t)span.own[OWN_THREAD],
                           .process_id = (uint32_t)span.own[OWN_PROCESS_ID]};
    merged_event entry = {.event = {.site = &site->info,
                                    .type = TRACE_ENTRY,
                                    .time = trace_time(reader->files, process, span.ticks),
                                    .depth = span.depth,
                                    .thread_id = header.thread_id,
                                    .coroutine = coroutine->number},
                          .site = site,
                          .header = &header,
                          .process = process,
                          .kept = &kept};
    return merge_abandon(reader->files, reader->visitor, &entry, fault);
}

static bool end_innermost(coroutine_reader *reader, merged_event *exit, coroutine *coroutine)
{
    coroutine_span span = coroutines_close_span(set_of(reader, exit->process), coroutine);
    void *kept = (void *)span.own[OWN_KEPT];
    merged_event paired = *exit;
    paired.has_entry = true;
    paired.kept = &kept;
    paired.inner_time = span.own[OWN_INNER_TIME];
    if (span.outer)
        span.outer->own[OWN_INNER_TIME] += merge_timed_part(&paired);
    return tell(reader, &paired, coroutine, span.depth);
}

/* Gives the innermost span the exit that it would have had on a thread's own stack. */
static bool unwind_innermost(coroutine_reader *reader, const merged_event *now,
                             coroutine *coroutine, unwinding_time time)
{
    const coroutine_span *span = coroutine->innermost;
    if (!span->position.top || may_have_ended(reader, now->process, span->ticks))
        return abandon_innermost(reader, now->process, coroutine, FAULT_KINDS);
    const uint64_t words[] = {span->ticks, JITLAMP_RESULT_UNWOUND, time};
    merged_event exit = *now;
    exit.site = span->site;
    exit.event = (trace_event){.site = &exit.site->info,
                               .type = TRACE_EXIT,
                               .words = words,
                               .word_count = 3,
                               .time = now->event.time,
                               .thread_id = now->event.thread_id};
    merge_set_duration(reader->files, &exit);
    return end_innermost(reader, &exit, coroutine);
}

bool coroutine_reader_hit(coroutine_reader *reader, merged_event *hit, uint64_t ticks,
                          stack_position position)
{
    coroutine_set *set = set_of(reader, hit->process);
    const trace_site *span_site = hit->event.type == TRACE_ENTRY ? hit->site : NULL;
    if (is_loose_site(reader->rules, hit->site))
        position = (stack_position){0};
    coroutine *coroutine = coroutines_find(set, position);
    if (!coroutine)
        return false;
    while (coroutine_has_left_span(coroutine, position, span_site))
        if (!unwind_innermost(reader, hit, coroutine, UNWOUND_NOTICED_LATER))
            return false;
    if (!span_site)
        return tell(reader, hit, coroutine,
                    coroutine->innermost ? coroutine->innermost->depth + 1 : 0);
    coroutine_span *span = coroutines_open_span(set, coroutine, span_site, ticks, position);
    if (!span)
        return false;
    void *kept = NULL;
    merged_event entry = *hit;
    entry.kept = &kept;
    bool goes_on = tell(reader, &entry, coroutine, span->depth);
    span->own[OWN_KEPT] = (uintptr_t)kept;
    span->own[OWN_THREAD] = hit->header->thread_id;
    span->own[OWN_PROCESS_ID] = hit->header->process_id;
    return goes_on;
}

/* Its entry was in the trace, and was taken for that of a span that a longjmp had skipped. */
static bool learn_from_exit(coroutine_reader *reader, const merged_event *exit, bool is_late)
{
    if (is_late || reader->rules->is_narrow)
        return map_put(&reader->lessons->loose_sites, exit->site->index, 1);
    reader->lessons->is_narrow = true;
    return true;
}

bool coroutine_reader_exit(coroutine_reader *reader, merged_event *exit, uint64_t stack_pointer,
                           bool is_late)
{
    coroutine_set *set = set_of(reader, exit->process);
    uint64_t entered = exit->event.words[0];
    const coroutine_span *span = coroutines_find_span(set, exit->site, entered, stack_pointer);
    if (span) {
        while (span->coroutine->innermost != span)
            if (!unwind_innermost(reader, exit, span->coroutine, UNWOUND_NOTICED_LATER))
                return false;
        return end_innermost(reader, exit, span->coroutine);
    }
    bool is_explained = may_have_ended(reader, exit->process, entered);
    if (reader->lessons && (is_late || !is_explained) && !learn_from_exit(reader, exit, is_late))
        return false;
    if (!is_explained)
        merge_report_lone_exit(reader->files, exit);
    const coroutine *alone = coroutines_find(set, (stack_position){0});
    return alone && tell(reader, exit, alone, 0);
}

bool coroutine_reader_unwind(coroutine_reader *reader, const merged_event *now)
{
    coroutine_set *set = set_of(reader, now->process);
    uint64_t since = now->event.words[0], address = now->event.words[1];
    for (coroutine *coroutine = address ? coroutines_find(set, (stack_position){.top = address})
                                        : set->first;
         coroutine; coroutine = address ? NULL : coroutine->next)
        while (coroutine->innermost && coroutine->innermost->ticks >= since)
            if (!unwind_innermost(reader, now, coroutine, UNWOUND_ON_TIME))
                return false;
    return true;
}

bool coroutine_reader_finish(coroutine_reader *reader)
{
    for (uint32_t process = 0; process < reader->files->processes.count; process++)
        for (coroutine *coroutine = set_of(reader, process)->first; coroutine;
             coroutine = coroutine->next)
            while (coroutine->innermost)
                if (!abandon_innermost(reader, process, coroutine,
                                       may_have_ended(reader, process, coroutine->innermost->ticks)
                                           ? FAULT_KINDS
                                           : FAULT_OPEN))
                    return false;
    return true;
}
