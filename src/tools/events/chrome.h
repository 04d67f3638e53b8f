/* A trace in Chrome's JSON, which Perfetto, DevTools and speedscope open. */
#ifndef JITLAMP_TOOLS_EVENTS_CHROME_H
#define JITLAMP_TOOLS_EVENTS_CHROME_H

#include "tools/events/filter.h"

#include <stdio.h>

/* False when memory has run out. The caller checks `out` for errors. */
bool chrome_write(FILE *out, trace_files *files, trace_filter *filter);

#endif
