/* The events of all threads in the order of time, with entries and exits paired. It holds one
 * block for each ring. */
#ifndef JITLAMP_TOOLS_EVENTS_MERGE_H
#define JITLAMP_TOOLS_EVENTS_MERGE_H

#include "tools/events/merged_event.h"

/* False if memory ran out, or the visitor stopped it. */
bool trace_merge(trace_files *files, const merge_visitor *visitor);

#endif
