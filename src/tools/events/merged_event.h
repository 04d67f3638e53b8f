/* An event as the merge of a trace gives it, and what its two ways of pairing spans share. */
#ifndef JITLAMP_TOOLS_EVENTS_MERGED_EVENT_H
#define JITLAMP_TOOLS_EVENTS_MERGED_EVENT_H

#include "tools/events/files.h"

typedef struct merged_event {
    trace_event event;
    const trace_site *site;
    const trace_header *header; /* of its block */
    uint32_t process;           /* its index in the trace */
    uint32_t ring;              /* a small number that is unique in the trace */
    /* For an exit whose entry is in the trace: what the entry left in `*kept`, and the time of the
     * spans directly inside. */
    bool has_entry;
    void **kept;
    uint64_t inner_time;
} merged_event;

typedef struct merge_visitor {
    /* Each returns false to stop. */
    bool (*event)(void *context, const merged_event *event);
    /* An entry whose exit will not come. It has no words. May be NULL. */
    bool (*abandoned)(void *context, const merged_event *entry);
    void *context;
} merge_visitor;

/* Nanoseconds from the start of the trace. */
static inline uint64_t trace_time(const trace_files *files, uint32_t process_index, uint64_t ticks)
{
    const trace_process *process = &files->processes.items[process_index];
    uint64_t since = ticks - process->epoch_ticks;
    return process->start + ((int64_t)since < 0 ? 0 : trace_nanoseconds(since, process->rate));
}

/* An exit has its entry's ticks, so this is right even if the entry has been overwritten. */
static inline void merge_set_duration(const trace_files *files, merged_event *exit)
{
    uint64_t start = trace_time(files, exit->process, exit->event.words[0]);
    exit->event.duration = exit->event.time > start ? exit->event.time - start : 0;
}

/* What an exit adds to the time that is inside the span around it. */
static inline uint64_t merge_timed_part(const merged_event *exit)
{
    return trace_is_untimed(&exit->event) ? exit->inner_time : exit->event.duration;
}

/* Reports an entry that has no exit, and returns what the visitor does. `fault` is FAULT_KINDS
 * where a gap or damage has been reported, which explains it. */
bool merge_abandon(trace_files *files, const merge_visitor *visitor, const merged_event *entry,
                   trace_fault fault);

void merge_report_lone_exit(trace_files *files, const merged_event *exit);

#endif
