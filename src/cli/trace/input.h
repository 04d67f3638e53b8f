/* Opening traces for a command, the options that filter their events, and warnings of faults. */
#ifndef JITLAMP_CLI_TRACE_INPUT_H
#define JITLAMP_CLI_TRACE_INPUT_H

#include "tools/events/filter.h"

#define FILTER_SHORT_OPTIONS "e:t:"
/* clang-format off */
#define FILTER_OPTIONS                                                                             \
    {"events", required_argument, NULL, 'e'}, {"thread", required_argument, NULL, 't'},            \
    {"since", required_argument, NULL, 'S'}, {"until", required_argument, NULL, 'U'}
/* clang-format on */
#define FILTER_HELP                                                                                \
    "  -e, --events SELECTION  only these sites; may be repeated\n"                                \
    "  -t, --thread ID         only this thread; may be repeated\n"                                \
    "      --since SECONDS     only from this time on\n"                                           \
    "      --until SECONDS     only up to this time\n"

/* All zeros to begin. */
typedef struct trace_input {
    trace_files files;
    trace_filter filter;
    uint64_t messages[FAULT_KINDS];
} trace_input;

/* Adds the argument of one more -e. Exits on a mistake. */
void trace_add_selection(text *selection, const char *more);

/* The nanoseconds in an option's seconds. Exits on a mistake, and says what the option takes. */
uint64_t trace_time_from(const char *option, const char *meaning, const char *argument);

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
