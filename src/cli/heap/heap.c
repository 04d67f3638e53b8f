/* `jitlamp heap`: finds the subcommand. */
#include "cli/command.h"
#include "cli/menu.h"

static const menu_item commands[] = {
    {"summary", "the classes that retain most", command_heap_summary},
    {"top", "the objects that retain most, and the tree under one", command_heap_top},
    {"paths", "why an object or a class is alive", command_heap_paths},
    {"diff", "what grew between snapshots, and what holds it", command_heap_diff},
    {"suspects", "what piles up, and the path that holds it", command_heap_suspects},
    {"shrink", "a smaller snapshot that DevTools can open", command_heap_shrink},
    {"report", "one HTML page with the suspects, a treemap and the classes", command_heap_report},
    {0},
};

static const menu heap_menu = {
    .name = "jitlamp heap",
    .opening =
        "Usage: jitlamp heap COMMAND FILE [ARGUMENTS...]\n\n"
        "Analyses a .heapsnapshot from node, Chromium, Julia or jitlamp's writer, Java's .hprof\n"
        "or Ruby's dump_all. It may be compressed, or - for standard input. For a .heapsnapshot,\n"
        "sizes, distances and classes are those of Chrome DevTools.\n",
    .items = commands,
    .closing = "`jitlamp heap COMMAND --help` describes one.\n"
               "\nExample:\n  jitlamp heap suspects server.heapsnapshot\n"};

int command_heap(int argc, char **argv)
{
    return menu_run(&heap_menu, argc, argv);
}
