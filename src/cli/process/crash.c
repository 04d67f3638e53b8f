/* `jitlamp crash`. */
#include "cli/commands.h"
#include "cli/process/request.h"

static const command_option options[] = {
    REPORT_OPTIONS,
    HELP_OPTION,
    {0},
};

static command_function run_command;

const command command_crash = {
    .name = "crash",
    .summary = "say why it died and where, from its core",
    .forms = STRINGS("[PROGRAM] CORE [OPTIONS]"),
    .description =
        "Says why a process died, and prints each thread's stack through native and generated "
        "code, with its open spans and its last trace events. CORE may be compressed, or - for "
        "standard input. PROGRAM is needed only if it has moved." REPORT_STATUS_HELP,
    .examples = STRINGS("jitlamp crash core.zst --source"),
    .options = options,
    .operands = {.wanted = "a core, or a program and its core", .fewest = 1, .most = 2},
    .run = run_command,
};

static int run_command(const command *self, int argc, char **argv)
{
    report_request request = report_request_read(self, argc, argv);
    request.options.program = argc - optind == 2 ? argv[optind] : NULL;
    request.options.core = argv[argc - 1];
    return report_request_run(&request);
}
