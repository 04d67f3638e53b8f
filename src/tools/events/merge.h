/* The events of all threads in the order of time, with entries and exits paired. It holds one
 * block for each ring. */
#ifndef JITLAMP_TOOLS_EVENTS_MERGE_H
#define JITLAMP_TOOLS_EVENTS_MERGE_H

#include "tools/events/files.h"

typedef struct merged_event {
    trace_event event;
    const trace_site *site;
    const trace_header *header; /* of its block */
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

/* False if memory ran out, or the visitor stopped it. */
bool trace_merge(trace_files *files, const merge_visitor *visitor);

#endif
