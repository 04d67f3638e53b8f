/* `jitlamp trace export`. */
#include "tools/events/export.h"
#include "cli/command.h"
#include "cli/messages.h"
#include "cli/syntax.h"
#include "cli/trace/input.h"
#include "tools/events/chrome.h"
#include "tools/system/input.h"

static const char help[] =
    "Usage: jitlamp trace export FILE... [OPTIONS]\n\n"
    "Converts a trace to Chrome's JSON, which Perfetto, DevTools and speedscope open, or to the\n"
    "Common Trace Format, which babeltrace2 and Trace Compass do.\n\n"
    "      --format FORMAT     chrome, the default, or ctf\n"
    "      --chrome, --ctf     short for those\n"
    "  -o, --output OUT        the JSON file (default: standard output), or the CTF "
    "directory\n" FILTER_HELP "\nExample:\n  jitlamp trace export vm.trace -o vm.json\n"
    "  jitlamp trace export vm.trace --ctf -o vm.ctf && babeltrace2 vm.ctf\n";

static const struct option options[] = {
    FILTER_OPTIONS,
    {"format", required_argument, NULL, 'f'},
    {"chrome", no_argument, NULL, 'c'},
    {"ctf", no_argument, NULL, 'C'},
    {"output", required_argument, NULL, 'o'},
    HELP_OPTION,
    {0},
};

static const syntax usage = {.name = "trace export",
                             .help = help,
                             .letters = ":o:h" FILTER_SHORT_OPTIONS,
                             .options = options,
                             .operands = "one or more traces",
                             .fewest_operands = 1,
                             .most_operands = SIZE_MAX};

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

int command_trace_export(int argc, char **argv)
{
    static trace_input input;
    const char *format = NULL, *target = NULL;
    for (int option; (option = syntax_next_option(&usage, argc, argv)) >= 0;) {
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
    if (format && !is_ctf && strcmp(format, "chrome") != 0)
        return complain("--format takes chrome or ctf, not \"%s\"", format);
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
