/* The jitlamp command: finds the subcommand and runs it. */
#include "cli/command.h"

#include <jitlamp/base.h>

#include <malloc.h>
#include <stdio.h>
#include <string.h>

static const struct {
    const char *name;
    const char *summary;
    int (*run)(int argc, char **argv);
} commands[] = {
    {"gdb", "debug a JIT in gdb, in linear time", command_gdb},
    {"lldb", "debug a JIT that embeds jitlamp in lldb", command_lldb},
    {"symbolize", "turn addresses into functions, inlined calls and lines", command_symbolize},
    {"index", "index debug info, for lookup or for a debugger", command_index},
    {"lookup", "find functions, variables and types by name", command_lookup},
    {"check-unwind", "find unwind tables that disagree with their code", command_check_unwind},
    {"same-code", "check that two builds have the same code and data", command_same_code},
    {"coverage", "measure how much of each variable's scope has a location", command_coverage},
    {"trace", "list tracepoints; record, print, export and check traces", command_trace},
    {"heap", "analyse heap snapshots, and find leaks", command_heap},
    {"crash", "report a core's signal, stacks and last events", command_crash},
};

enum {
    COMMAND_COUNT = sizeof commands / sizeof *commands
};

static void print_usage(FILE *out)
{
    fputs("Usage: jitlamp COMMAND [ARGUMENTS...]\n\nCommands:\n", out);
    for (size_t index = 0; index < COMMAND_COUNT; index++)
        fprintf(out, "  %-13s %s\n", commands[index].name, commands[index].summary);
    fputs("\n`jitlamp COMMAND --help` describes one, and `jitlamp --version` prints the version.\n"
          "\nExample:\n  jitlamp gdb -ex run -ex bt --args ./my-vm program.src\n",
          out);
}

int main(int argc, char **argv)
{
    /* Each time that a heap grows or shrinks, the kernel makes the other threads wait. */
    mallopt(M_TOP_PAD, 16 << 20);
    mallopt(M_MMAP_THRESHOLD, 16 << 20);
    mallopt(M_TRIM_THRESHOLD, 64 << 20);
    const char *called = argc ? basename(argv[0]) : "";
    if (strstr(called, "addr2line"))
        return command_addr2line(argc, argv);
    if (strstr(called, "llvm-symbolizer"))
        return command_llvm_symbolizer(argc, argv);
    if (argc < 2) {
        print_usage(stderr);
        return EXIT_BAD_INPUT;
    }
    if (command_asks_for_help(argc, argv)) {
        print_usage(stdout);
        return EXIT_SUCCESS;
    }
    if (!strcmp(argv[1], "--version")) {
        puts("jitlamp " JITLAMP_VERSION);
        return EXIT_SUCCESS;
    }
    for (size_t index = 0; index < COMMAND_COUNT; index++)
        if (!strcmp(argv[1], commands[index].name))
            return commands[index].run(argc - 1, argv + 1);
    fprintf(stderr, "jitlamp: there is no command \"%s\"; see `jitlamp --help`\n", argv[1]);
    return EXIT_BAD_INPUT;
}
