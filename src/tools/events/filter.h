/* Which events of a trace a reader wants: by site, by thread and by time. */
#ifndef JITLAMP_TOOLS_EVENTS_FILTER_H
#define JITLAMP_TOOLS_EVENTS_FILTER_H

#include "tools/events/merge.h"

/* All zeros lets every event pass. */
typedef struct trace_filter {
    text selection;
    VECTOR(uint32_t) threads;
    uint64_t since;
    uint64_t until;           /* plus one; 0 for no end */
    VECTOR(bool) is_selected; /* the selection's answer for each site so far */
} trace_filter;

/* Fails if a term of the selection matches no site in the files. */
jitlamp_status trace_filter_check(const trace_filter *filter, const trace_files *files,
                                  jitlamp_error *error);

bool trace_filter_passes(trace_filter *filter, const trace_files *files,
                         const merged_event *merged);
void trace_filter_release(trace_filter *filter);

#endif
