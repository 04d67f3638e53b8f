/* The subcommands. Each gets its own name as argv[0], and returns the exit status.
 * Standard output is flushed and checked afterwards. */
#ifndef JITLAMP_CLI_COMMAND_H
#define JITLAMP_CLI_COMMAND_H

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

enum {
    EXIT_FINDING = 1,
    EXIT_BAD_INPUT = 2
};

static inline bool command_is_help(const char *argument)
{
    return !strcmp(argument, "--help") || !strcmp(argument, "-h");
}

int command_check_unwind(int argc, char **argv);
int command_coverage(int argc, char **argv);
int command_crash(int argc, char **argv);
int command_gdb(int argc, char **argv);
int command_heap(int argc, char **argv);
int command_index(int argc, char **argv);
int command_lldb(int argc, char **argv);
int command_lookup(int argc, char **argv);
int command_profile(int argc, char **argv);
int command_same_code(int argc, char **argv);
int command_stack(int argc, char **argv);
int command_symbolize(int argc, char **argv);
int command_trace(int argc, char **argv);

int command_heap_diff(int argc, char **argv);
int command_heap_paths(int argc, char **argv);
int command_heap_report(int argc, char **argv);
int command_heap_shrink(int argc, char **argv);
int command_heap_summary(int argc, char **argv);
int command_heap_suspects(int argc, char **argv);
int command_heap_top(int argc, char **argv);

int command_trace_check(int argc, char **argv);
int command_trace_export(int argc, char **argv);
int command_trace_list(int argc, char **argv);
int command_trace_print(int argc, char **argv);
int command_trace_record(int argc, char **argv);

/* The drop-ins, which run when the program is called by their names. */
int command_addr2line(int argc, char **argv);
int command_llvm_symbolizer(int argc, char **argv);

#endif
