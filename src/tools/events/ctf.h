/* A trace in the Common Trace Format 1.8: one stream of all threads, and its metadata. */
#ifndef JITLAMP_TOOLS_EVENTS_CTF_H
#define JITLAMP_TOOLS_EVENTS_CTF_H

#include "tools/events/filter.h"

#include <stdio.h>

/* False when memory has run out. The caller checks `out` for errors. */
bool ctf_write_stream(FILE *out, trace_files *files, trace_filter *filter);

/* After the events, which may have added stand-ins to the sites. */
void ctf_write_metadata(FILE *out, const trace_files *files);

#endif
