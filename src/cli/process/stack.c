/* `jitlamp stack`. */
#include "cli/command.h"
#include "cli/process/request.h"

static const char help[] =
    "Usage: jitlamp stack PID [OPTIONS]\n\n"
    "Prints the stack of each thread of a running process, through native and generated code,\n"
    "with the lock that it waits for, its open spans and its last trace events. The process goes\n"
    "on undisturbed.\n\n" REPORT_OPTIONS_HELP "\nExample:\n  jitlamp stack $(pidof my-vm)\n";

static const syntax usage = {.name = "stack",
                             .help = help,
                             .letters = ":h",
                             .options = report_long_options,
                             .operands = "the id of a process",
                             .fewest_operands = 1,
                             .most_operands = 1};

int command_stack(int argc, char **argv)
{
    report_request request = report_request_read(&usage, argc, argv);
    request.options.process_id = number_from("PID", argv[optind], 1, INT32_MAX);
    return report_request_run(&request);
}
