/* `jitlamp heap`: the menu of its subcommands. */
#include "cli/commands.h"

static const menu_item menu[] = {
    {.command = &command_heap_suspects}, {.command = &command_heap_diff},
    {.command = &command_heap_summary},  {.command = &command_heap_top},
    {.command = &command_heap_paths},    {.command = &command_heap_report},
    {.command = &command_heap_shrink},   {0},
};

const command command_heap = {
    .name = "heap",
    .summary = "find what piles up in a heap snapshot, and why",
    .forms = STRINGS("COMMAND FILE [ARGUMENTS...]"),
    .description =
        "Analyses a .heapsnapshot from node, Chromium, Julia or jitlamp's writer, Java's .hprof or "
        "Ruby's dump_all. It may be compressed, or - for standard input. For a .heapsnapshot, "
        "sizes, distances and classes are those of Chrome DevTools.",
    .examples = STRINGS("jitlamp heap suspects server.heapsnapshot"),
    .menu = menu,
};
