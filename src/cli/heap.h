/* What the subcommands of `jitlamp heap` share: their options, and opening a snapshot. */
#ifndef JITLAMP_CLI_HEAP_H
#define JITLAMP_CLI_HEAP_H

#include "cli/command.h"
#include "cli/json.h"
#include "cli/messages.h"
#include "cli/threads.h"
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

typedef struct heap_command {
    const char *name;
    const char *summary;
    const char *help;
    const char *operands; /* for a complaint */
    size_t fewest_operands;
    size_t most_operands;
    const char *options; /* the letters, in heap.c's table, of those that are its own */
    size_t default_top;
    int (*run)(const heap_request *request);
} heap_command;

extern const heap_command heap_summary, heap_top, heap_paths, heap_diff, heap_suspects, heap_shrink,
    heap_report;

/* False unless it is all digits, and fits. */
bool heap_parse_number(const char *digits, uint64_t *number);

/* The rest exit on a failure. */

/* `borrowed` may be NULL: see classes_assign. */
snapshot *heap_open(const heap_request *request, size_t operand, const interfaces *borrowed);
snapshot *heap_open_summary(const heap_request *request);

/* The request's output, or else its snapshot's name with another ending. The caller frees it. */
char *heap_output_path(const heap_request *request, const char *ending);

/* Prints a line, and releases the value. */
void heap_print_json(json_t *value);

#endif
