/* The options that `jitlamp crash` and `jitlamp stack` share, and the run that follows them. */
#ifndef JITLAMP_CLI_PROCESS_REQUEST_H
#define JITLAMP_CLI_PROCESS_REQUEST_H

#include "cli/syntax.h"
#include "tools/stacks/report.h"

#define REPORT_OPTIONS_HELP                                                                        \
    "The exit status is 1 if the report finds a deadlock or says that something is missing, and\n" \
    "2 if there is no report.\n\n"                                                                 \
    "      --frames N        frames from each end of a deep stack (default: 64); 0 for all\n"      \
    "      --runtime-frames  also show an interpreter's own frames, between its language's\n"      \
    "      --last N          events of each thread (default: 20)\n"                                \
    "      --source          also print each frame's line, from the source file as it is now\n"    \
    "      --trace FILE      the file behind the trace's rings, if it has moved\n"                 \
    "      --sysroot DIR     look here for the files that the process names\n"                     \
    "      --json            one JSON object\n" DIRECTORY_HELP

extern const struct option report_long_options[];

typedef struct report_request {
    report_options options;
    const char *trace;
    uint64_t most_frames;
    uint64_t last_events;
    bool wants_source;
    bool is_json;
} report_request;

/* Leaves the operands from optind on, for the caller to put in `options`. */
report_request report_request_read(const syntax *syntax, int argc, char **argv);

/* Prints the report, and returns the exit status. */
int report_request_run(const report_request *request);

#endif
