/* Opening traces for a command, the options that filter their events, and warnings of faults. */
#ifndef JITLAMP_CLI_TRACE_INPUT_H
#define JITLAMP_CLI_TRACE_INPUT_H

#include "tools/events/filter.h"

/* clang-format off */
#define EVENTS_OPTION(text) {.letter = 'e', .name = "events", .value = "SELECTION", .help = (text)}
#define FILTER_OPTIONS                                                                             \
    EVENTS_OPTION("only these sites; may be repeated"),                                            \
    {.letter = 't', .name = "thread", .value = "ID", .help = "only this thread; may be repeated"}, \
    {.name = "since", .value = "SECONDS", .key = 'S', .help = "only from this time on"},           \
    {.name = "until", .value = "SECONDS", .key = 'U', .help = "only up to this time"}
/* clang-format on */

/* All zeros to begin. */
typedef struct trace_input {
    trace_files files;
    trace_filter filter;
    uint64_t messages[FAULT_KINDS];
} trace_input;

/* Adds the argument of one more -e. Exits on a mistake. */
void trace_add_selection(text *selection, const char *more);

/* One of FILTER_OPTIONS. Exits on a mistake. */
void trace_input_take_option(trace_input *input, int option, const char *argument);

/* Opens argv's remaining files, or exits. Faults are warnings, unless `files.report` is set. */
void trace_input_open(trace_input *input, int argc, char **argv);

/* Whether one more message of that kind is to be shown. */
bool trace_input_has_room(trace_input *input, trace_fault fault);

/* Gives the totals of the warnings that were held back, and releases it. */
void trace_input_close(trace_input *input);

extern const char *const trace_fault_names[FAULT_KINDS];

#endif
