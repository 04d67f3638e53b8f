/* `jitlamp trace export`. */
#include "tools/events/export.h"
#include "cli/commands.h"
#include "cli/messages.h"
#include "cli/syntax.h"
#include "cli/trace/input.h"
#include "tools/events/chrome.h"
#include "tools/system/input.h"

static const command_option options[] = {
    {.name = "format",
     .choices = STRINGS("chrome", "ctf"),
     .key = 'f',
     .help = "the format to write (default: chrome)"},
    {.name = "chrome", .key = 'c', .help = "short for --format chrome"},
    {.name = "ctf", .key = 'C', .help = "short for --format ctf"},
    OUTPUT_OPTION("the JSON file (default: standard output), or the CTF directory"),
    FILTER_OPTIONS,
    HELP_OPTION,
    {0},
};

static command_function run_command;

const command command_trace_export = {
    .name = "trace export",
    .summary = "a trace for Perfetto, or in CTF",
    .forms = STRINGS("FILE... [OPTIONS]"),
    .description = "Converts a trace to Chrome's JSON, which Perfetto, DevTools and speedscope "
                   "open, or to the Common Trace Format, which babeltrace2 and Trace Compass do.",
    .examples = STRINGS("jitlamp trace export vm.trace -o vm.json",
                        "jitlamp trace export vm.trace --ctf -o vm.ctf && babeltrace2 vm.ctf"),
    .options = options,
    .operands = {.wanted = "one or more traces", .fewest = 1, .most = SIZE_MAX},
    .run = run_command,
};

/* `target` is NULL for standard output. */
static int export_to(trace_input *input, const char *target, bool is_ctf)
{
    if (!target) {
        require_memory(chrome_write(stdout, &input->files, &input->filter));
        return EXIT_SUCCESS;
    }
    jitlamp_error error;
    jitlamp_status status =
        is_ctf ? trace_export_ctf(&input->files, &input->filter, target, &error)
               : trace_export_chrome(&input->files, &input->filter, target, &error);
    return status ? complain("%s", error.message) : EXIT_SUCCESS;
}

static int run_command(const command *self, int argc, char **argv)
{
    static trace_input input;
    const char *format = NULL, *target = NULL;
    for (int option; (option = syntax_next_option(self, argc, argv)) >= 0;) {
        const char *named = option == 'c'   ? "chrome"
                            : option == 'C' ? "ctf"
                            : option == 'f' ? optarg
                                            : NULL;
        if (named && format && strcmp(named, format) != 0)
            return complain("give one format, and not both %s and %s", format, named);
        if (named)
            format = named;
        else if (option == 'o')
            target = strcmp(optarg, "-") != 0 ? optarg : NULL;
        else
            trace_input_take_option(&input, option, optarg);
    }
    bool is_ctf = format && !strcmp(format, "ctf");
    if (is_ctf && !target)
        return complain("CTF is a directory: name one with -o");
    for (int at = optind; target && at < argc; at++)
        if (file_is_same(target, argv[at]))
            return complain("%s is the trace itself: name another output", target);
    trace_input_open(&input, argc, argv);
    int result = export_to(&input, target, is_ctf);
    flush_output();
    trace_input_close(&input);
    return result;
}
