/* `jitlamp crash`. */
#include "cli/command.h"
#include "cli/process/request.h"

static const char help[] =
    "Usage: jitlamp crash [PROGRAM] CORE [OPTIONS]\n\n"
    "Says why a process died, and prints each thread's stack through native and generated code,\n"
    "with its open spans and its last trace events. CORE may be compressed, or - for standard\n"
    "input. PROGRAM is needed only if it has moved.\n\n" REPORT_OPTIONS_HELP
    "\nExample:\n  jitlamp crash core.zst --source\n";

static const syntax usage = {.name = "crash",
                             .help = help,
                             .letters = ":h",
                             .options = report_long_options,
                             .operands = "a core, or a program and its core",
                             .fewest_operands = 1,
                             .most_operands = 2};

int command_crash(int argc, char **argv)
{
    report_request request = report_request_read(&usage, argc, argv);
    request.options.program = argc - optind == 2 ? argv[optind] : NULL;
    request.options.core = argv[argc - 1];
    return report_request_run(&request);
}
