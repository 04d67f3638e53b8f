/* Finds the companion of a trace whose host is running or never finished. The trace may have been
 * renamed, emptied or deleted since the host began it. */
#ifndef JITLAMP_TOOLS_EVENTS_PARTS_H
#define JITLAMP_TOOLS_EVENTS_PARTS_H

#include "format/trace_store.h"

typedef struct trace_parts {
    uint64_t companion; /* the id of the one that has more of the trace, or 0 */
    uint64_t merged;    /* the id of one whose blocks are in the trace, or 0 */
    bool is_found;
    bool is_trace_gone;          /* it is empty, or not there */
    char path[STORE_PATH_BYTES]; /* where the companion is, or else where it was made */
    /* As in the trace's preamble. */
    uint64_t earlier_id;
    int64_t carried_over;
} trace_parts;

void trace_find_parts(trace_parts *parts, const char *trace_path);

/* Zeros unless the file begins with a sound file block. */
trace_preamble trace_read_preamble(int descriptor);

#endif
