/* Showing the events and the counts of a running process on standard output. Nothing here exits,
 * since that would leave the process's sites on. */
#ifndef JITLAMP_CLI_TRACE_LIVE_H
#define JITLAMP_CLI_TRACE_LIVE_H

#include "tools/events/excerpt.h"
#include "tools/events/program.h"

/* An excerpt in memory, for the events that have yet to be printed. */
jitlamp_status live_events_open(excerpt *events, const char *selection, jitlamp_error *error);

/* Prints them in the order of time, and empties the excerpt. */
jitlamp_status live_events_print(excerpt *events, jitlamp_error *error);

/* Prints a table, unless its total is still `*total`, which it updates. */
void live_counts_print(const program_sites *list, uint64_t *total);

/* Has `attend` called again and again while it writes to standard output, or waits for that. */
void live_while_writing(void (*attend)(void *context), void *context);

/* The errno with which standard output has failed, or 0. Nothing is written after that. */
int live_failure(void);

#endif
