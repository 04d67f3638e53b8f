/* What the files of `jitlamp crash` share. */
#ifndef JITLAMP_CLI_CRASH_H
#define JITLAMP_CLI_CRASH_H

#include "cli/crash_source.h"
#include "tools/crash/crash.h"

/* A thread's trace, already as lines of text or as JSON. */
typedef struct thread_trace {
    VECTOR(const char *) events;
    const char **spans; /* outermost first; one that cannot be named is NULL */
    size_t span_count;
} thread_trace;

typedef struct crash_report {
    crash crash;
    uint64_t most_frames; /* from each end of a stack; 0 for all */
    bool is_json;
    source_files *sources; /* NULL if lines of source are not wanted */
    thread_trace *traces;
} crash_report;

/* One line of a backtrace. A frame has one for each inlined call, and one for itself. */
typedef struct crash_row {
    uint64_t number;
    uint64_t skipped; /* rows left out just before it */
    const stack_frame *frame;
    const jitlamp_source_frame *source;
} crash_row;

typedef struct crash_rows {
    const stack *stack;
    uint64_t count;
    uint64_t most;
    uint64_t number;
    size_t frame;
    size_t source;
} crash_rows;

crash_rows crash_rows_of(const crash_report *report, size_t thread);
bool crash_rows_next(crash_rows *rows, crash_row *row);

/* These give a string that lasts as long as the report. */
const char *crash_text_of_event(crash_report *report, const merged_event *merged);
const char *crash_json_of_event(crash_report *report, const merged_event *merged);

void crash_print_text(crash_report *report);
void crash_print_json(crash_report *report);

#endif
