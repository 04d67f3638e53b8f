/* What the subcommands of `jitlamp heap` share: their options, and opening a snapshot. */
#ifndef JITLAMP_CLI_HEAP_REQUEST_H
#define JITLAMP_CLI_HEAP_REQUEST_H

#include "cli/commands.h"
#include "cli/json.h"
#include "cli/messages.h"
#include "cli/syntax.h"
#include "tools/snapshot/snapshot.h"

#include <inttypes.h>
#include <stdio.h>

typedef struct heap_request {
    char **operands; /* the first is a snapshot */
    size_t operand_count;
    bool is_json;
    bool is_by_path;
    size_t top;
    size_t depth;
    size_t keep; /* 0 unless it is given */
    const char *output;
    unsigned threads;
} heap_request;

/* These exit on a failure. */

heap_request heap_request_read(const command *command, size_t default_top, int argc, char **argv);

/* `borrowed` may be NULL: see classes_assign. */
snapshot *heap_open(const heap_request *request, size_t operand, const interfaces *borrowed);
snapshot *heap_open_without_edges(const heap_request *request);
snapshot *heap_open_summary(const heap_request *request);

/* The request's output, or else its snapshot's name with another ending. The caller frees it. */
char *heap_output_path(const heap_request *request, const char *ending);

/* heap_open, for a command that writes to `output`. That must not be the file that is read. */
snapshot *heap_open_for_output(const heap_request *request, const char *output);

#endif
