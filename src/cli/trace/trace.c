/* `jitlamp trace`: finds the subcommand. */
#include "cli/command.h"
#include "cli/menu.h"

static const menu_item commands[] = {
    {"list", "the sites in a program, or in a running process", command_trace_list},
    {"record", "record the sites of a program, or of a running process", command_trace_record},
    {"print", "the events of a trace, or a summary by span", command_trace_print},
    {"export", "a trace for Perfetto, or in CTF", command_trace_export},
    {"check", "a trace for unbalanced spans, lost events and damage", command_trace_check},
    {0},
};

static const menu trace_menu = {
    .name = "jitlamp trace",
    .opening = "Usage: jitlamp trace COMMAND [ARGUMENTS...]\n",
    .items = commands,
    .closing = "`jitlamp trace COMMAND --help` describes one.\n"
               "\nExample:\n"
               "  jitlamp trace record -e 'gc,jit:compile*' -o vm.trace -- ./my-vm program.src\n"
               "  jitlamp trace print vm.trace\n"};

int command_trace(int argc, char **argv)
{
    return menu_run(&trace_menu, argc, argv);
}
