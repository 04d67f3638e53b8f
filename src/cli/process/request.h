/* The options that `jitlamp crash` and `jitlamp stack` share, and the run that follows them. */
#ifndef JITLAMP_CLI_PROCESS_REQUEST_H
#define JITLAMP_CLI_PROCESS_REQUEST_H

#include "cli/syntax.h"
#include "tools/stacks/report.h"

#define REPORT_STATUS_HELP                                                                         \
    "\n\nThe exit status is 1 if the report finds a deadlock or says that something is missing, "  \
    "and 2 if there is no report."

/* clang-format off */
#define REPORT_OPTIONS                                                                             \
    {.name = "frames", .value = "N", .key = 'f',                                                   \
     .help = "frames from each end of a deep stack (default: 64); 0 for all"},                     \
    {.name = "runtime-frames", .key = 'R',                                                         \
     .help = "also show an interpreter's own frames, between its language's"},                     \
    {.name = "last", .value = "N", .key = 'l', .help = "events of each thread (default: 20)"},     \
    {.name = "source", .key = 's',                                                                 \
     .help = "also print each frame's line, from the source file as it is now"},                   \
    {.name = "trace", .value = "FILE", .key = 't',                                                 \
     .help = "the file behind the trace's rings, if it has moved"},                                \
    JSON_OPTION("one JSON object"),                                                                \
    SYSROOT_OPTION,                                                                                \
    DIRECTORY_OPTION
/* clang-format on */

typedef struct report_request {
    report_options options;
    const char *trace;
    uint64_t most_frames;
    uint64_t last_events;
    bool wants_source;
    bool is_json;
} report_request;

/* Leaves the operands from optind on, for the caller to put in `options`. */
report_request report_request_read(const command *command, int argc, char **argv);

/* Prints the report, and returns the exit status. */
int report_request_run(const report_request *request);

#endif
