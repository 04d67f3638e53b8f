/* A trace in the Common Trace Format 1.8: one stream of all threads, and its metadata. */
#ifndef JITLAMP_TOOLS_EVENTS_CTF_H
#define JITLAMP_TOOLS_EVENTS_CTF_H

#include "tools/events/merge.h"

#include <stdio.h>

/* All zeros, but for the stream. The caller checks that for errors. */
typedef struct ctf_writer {
    FILE *stream;
    uint64_t last_time;
} ctf_writer;

void ctf_write_event(ctf_writer *writer, const merged_event *event);

/* After the events, which may have added stand-ins to the sites. */
void ctf_write_metadata(FILE *out, const trace_files *files);

#endif
