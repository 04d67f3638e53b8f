/* `jitlamp trace`: finds the subcommand. */
#include "cli/trace.h"
#include "cli/command.h"
#include "cli/messages.h"

#include <stdio.h>

static const char help[] =
    "Usage: jitlamp trace COMMAND [ARGUMENTS...]\n\n"
    "Commands:\n"
    "  list     the sites in a program\n"
    "  record   run a program, and record its sites\n"
    "  print    the events of a trace, or a summary by span\n"
    "  export   a trace for Perfetto, or in CTF\n"
    "  check    a trace for unbalanced spans, lost events and damage\n\n"
    "`jitlamp trace COMMAND --help` describes one.\n\n"
    "Example:\n"
    "  jitlamp trace record -e 'gc,jit:compile*' -o vm.trace -- ./my-vm program.src\n"
    "  jitlamp trace print vm.trace\n";

int command_trace(int argc, char **argv)
{
    static const struct {
        const char *name;
        int (*run)(int argc, char **argv);
    } commands[] = {{"list", command_trace_list},
                    {"record", command_trace_record},
                    {"print", command_trace_print},
                    {"export", command_trace_export},
                    {"check", command_trace_check}};
    if (command_asks_for_help(argc, argv))
        return fputs(help, stdout) < 0;
    if (argc < 2) {
        fputs(help, stderr);
        return EXIT_BAD_INPUT;
    }
    for (size_t at = 0; at < sizeof commands / sizeof *commands; at++)
        if (!strcmp(argv[1], commands[at].name))
            return commands[at].run(argc - 1, argv + 1);
    return complain("there is no command \"trace %s\"; see `jitlamp trace --help`", argv[1]);
}
