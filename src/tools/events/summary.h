/* How often each site of a trace was hit, and how long its spans took. A span counts at its exit,
 * if its entry is in the trace too. */
#ifndef JITLAMP_TOOLS_EVENTS_SUMMARY_H
#define JITLAMP_TOOLS_EVENTS_SUMMARY_H

#include "tools/events/filter.h"

/* Times are in nanoseconds, and are 0 for a site that is no span. */
typedef struct site_summary {
    const jitlamp_site_info *site;
    uint64_t count;
    uint64_t untimed; /* among those, the spans whose ends are unknown; the times leave them out */
    uint64_t sum;
    uint64_t total; /* as `sum`, but a span inside itself counts once */
    uint64_t self;  /* without the spans inside */
    uint64_t longest;
} site_summary;

typedef VECTOR(site_summary) site_summaries;

/* Fills the empty `rows` with the sites that were hit, the largest total first. False when memory
 * has run out. The caller frees `rows->items` whatever the result. */
bool trace_summarize(site_summaries *rows, trace_files *files, trace_filter *filter);

#endif
