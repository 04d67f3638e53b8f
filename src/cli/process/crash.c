/* `jitlamp crash`. */
#include "cli/command.h"
#include "cli/process/request.h"

static const char help[] =
    "Usage: jitlamp crash PROGRAM CORE [OPTIONS]\n\n"
    "Prints the signal, and for each thread its stack through native and generated code, its open\n"
    "spans and its last trace events. The exit status is 1 if the report says that something is\n"
    "missing.\n\n" REPORT_OPTIONS_HELP "\nExample:\n  jitlamp crash ./my-vm core --source\n";

static const syntax usage = {.name = "crash",
                             .help = help,
                             .letters = ":h",
                             .options = report_long_options,
                             .operands = "a program and its core",
                             .fewest_operands = 2,
                             .most_operands = 2};

int command_crash(int argc, char **argv)
{
    report_request request = report_request_read(&usage, argc, argv);
    request.options.program = argv[optind];
    request.options.core = argv[optind + 1];
    return report_request_run(&request);
}
