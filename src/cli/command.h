/* The subcommands. Each gets its own name as argv[0], and returns the exit status. */
#ifndef JITLAMP_CLI_COMMAND_H
#define JITLAMP_CLI_COMMAND_H

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

enum {
    EXIT_FINDING = 1,
    EXIT_BAD_INPUT = 2
};

static inline bool command_asks_for_help(int argc, char **argv)
{
    return argc == 2 && (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h"));
}

int command_check_unwind(int argc, char **argv);
int command_coverage(int argc, char **argv);
int command_crash(int argc, char **argv);
int command_gdb(int argc, char **argv);
int command_heap(int argc, char **argv);
int command_index(int argc, char **argv);
int command_lldb(int argc, char **argv);
int command_lookup(int argc, char **argv);
int command_same_code(int argc, char **argv);
int command_symbolize(int argc, char **argv);
int command_trace(int argc, char **argv);

/* The drop-ins, which run when the program is called by their names. */
int command_addr2line(int argc, char **argv);
int command_llvm_symbolizer(int argc, char **argv);

#endif
