/* Printing a report on a process, for `jitlamp crash` and `jitlamp stack`. */
#ifndef JITLAMP_CLI_PROCESS_PRINTER_H
#define JITLAMP_CLI_PROCESS_PRINTER_H

#include "cli/process/source_files.h"
#include "tools/stacks/backtrace.h"
#include "tools/stacks/groups.h"
#include "tools/tracer/history.h"

/* A thread's trace, already as lines of text or as JSON. */
typedef struct thread_trace {
    VECTOR(const char *) events;
    const char **spans; /* outermost first; one that cannot be named is NULL */
    size_t span_count;
} thread_trace;

typedef struct printer {
    report report;
    thread_groups groups;
    rings rings;
    uint64_t most_frames; /* from each end of a stack; 0 for all */
    bool is_json;
    source_files *sources; /* NULL if lines of source are not wanted */
    thread_trace *traces;
} printer;

#endif
