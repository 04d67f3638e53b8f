/* `jitlamp trace`: the menu of its subcommands. */
#include "cli/commands.h"

static const menu_item menu[] = {
    {.command = &command_trace_list},  {.command = &command_trace_record},
    {.command = &command_trace_print}, {.command = &command_trace_export},
    {.command = &command_trace_check}, {0},
};

const command command_trace = {
    .name = "trace",
    .summary = "record and read a program's tracepoints",
    .forms = STRINGS("COMMAND [ARGUMENTS...]"),
    .examples =
        STRINGS("jitlamp trace record -e 'gc,jit:compile*' -o vm.trace -- ./my-vm program.src",
                "jitlamp trace print vm.trace"),
    .menu = menu,
};
