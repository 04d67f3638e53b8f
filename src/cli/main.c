/* The jitlamp command: finds the subcommand and runs it. */
#include "cli/command.h"
#include "cli/guard.h"
#include "cli/menu.h"
#include "cli/messages.h"

#include <jitlamp/base.h>

#include <malloc.h>
#include <stdio.h>
#include <string.h>

static const menu_item commands[] = {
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
    {"stack", "print the stacks of a running process", command_stack},
    {"profile", "find where a program's time goes, and draw a flame graph", command_profile},
    {0},
};

static const menu main_menu = {
    .name = "jitlamp",
    .opening = "Usage: jitlamp COMMAND [ARGUMENTS...]\n",
    .items = commands,
    .closing =
        "`jitlamp COMMAND --help` describes one, and `jitlamp --version` prints the version.\n"
        "\nExample:\n  jitlamp gdb -ex run -ex bt --args ./my-vm program.src\n"};

static int run(int argc, char **argv)
{
    const char *called = argc ? basename(argv[0]) : "";
    if (strstr(called, "addr2line"))
        return command_addr2line(argc, argv);
    if (strstr(called, "llvm-symbolizer"))
        return command_llvm_symbolizer(argc, argv);
    if (argc < 2 || strcmp(argv[1], "--version") != 0)
        return menu_run(&main_menu, argc, argv);
    puts("jitlamp " JITLAMP_VERSION);
    return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    /* Each time that a heap grows or shrinks, the kernel makes the other threads wait. */
    mallopt(M_TOP_PAD, 16 << 20);
    mallopt(M_MMAP_THRESHOLD, 16 << 20);
    mallopt(M_TRIM_THRESHOLD, 64 << 20);
    guard_start();
    int status = run(argc, argv);
    guard_check();
    flush_output();
    return status;
}
