/* `jitlamp stack`. */
#include "cli/commands.h"
#include "cli/process/request.h"

static const command_option options[] = {
    PID_OPTION("the process, as in `profile` and `trace`"),
    REPORT_OPTIONS,
    HELP_OPTION,
    {0},
};

static command_function run_command;

const command command_stack = {
    .name = "stack",
    .summary = "show where each thread is, and what it awaits",
    .forms = STRINGS("PID [OPTIONS]"),
    .description = "Prints the stack of each thread of a running process, through native and "
                   "generated code, with the lock that it waits for, its open spans and its last "
                   "trace events. The process goes on undisturbed." REPORT_STATUS_HELP,
    .examples = STRINGS("jitlamp stack $(pidof my-vm)"),
    .options = options,
    .operands = {.wanted = "the id of one process", .most = 1, .first = ARGUMENT_PID},
    .run = run_command,
};

static int run_command(const command *self, int argc, char **argv)
{
    report_request request = report_request_read(self, argc, argv);
    if ((optind < argc) == (request.options.process_id != 0))
        syntax_refuse(self, "stack takes %s", self->operands.wanted);
    if (optind < argc)
        request.options.process_id = process_id_from(argv[optind]);
    return report_request_run(&request);
}
