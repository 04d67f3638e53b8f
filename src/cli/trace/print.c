/* `jitlamp trace print`. */
#include "cli/commands.h"
#include "cli/json.h"
#include "cli/messages.h"
#include "cli/syntax.h"
#include "cli/trace/input.h"
#include "cli/trace/summary.h"
#include "tools/events/json.h"

#include <stdio.h>

static const command_option options[] = {
    FILTER_OPTIONS,
    {.name = "flat", .key = 'F', .help = "do not indent spans"},
    {.name = "summary",
     .key = 's',
     .help = "a table by site instead: counts, and the times of spans"},
    JSON_OPTION("one JSON object on a line for each, with times in nanoseconds"),
    HELP_OPTION,
    {0},
};

static command_function run_command;

const command command_trace_print = {
    .name = "trace print",
    .summary = "the events of a trace, or a summary by span",
    .forms = STRINGS("FILE... [OPTIONS]"),
    .description = "Prints the events of all threads in the order of time: seconds from the start, "
                   "the thread's id, and then > for an entry, < for an exit with its duration, - "
                   "for an event or ! for a failed assertion. Give all the files of a stream "
                   "together. What is missing goes to standard error.",
    .examples = STRINGS("jitlamp trace print vm.trace -e gc --since 1.5"),
    .options = options,
    .operands = {.wanted = "one or more traces", .fewest = 1, .most = SIZE_MAX},
    .run = run_command,
};

typedef struct event_printer {
    trace_input input;
    bool is_flat;
    size_t size;
    char lines[3 * TRACE_LINE_BYTES];
} event_printer;

static bool passes(event_printer *printer, const merged_event *merged)
{
    return trace_filter_passes(&printer->input.filter, &printer->input.files, merged);
}

static void flush_lines(event_printer *printer)
{
    fwrite(printer->lines, 1, printer->size, stdout);
    printer->size = 0;
    flush_output();
}

static bool print_line(void *context, const merged_event *merged)
{
    event_printer *printer = context;
    if (!passes(printer, merged))
        return true;
    if (printer->size > sizeof printer->lines - TRACE_LINE_BYTES)
        flush_lines(printer);
    char *start = printer->lines + printer->size;
    trace_line line = {start, start + TRACE_LINE_BYTES};
    line_event(&line, &merged->event, printer->is_flat);
    printer->size += (size_t)(line.at - start);
    return true;
}

static bool print_object(void *context, const merged_event *merged)
{
    if (!passes(context, merged))
        return true;
    json_print_line(json_of_event(merged));
    if (ferror(stdout))
        flush_output();
    return true;
}

static int run_command(const command *self, int argc, char **argv)
{
    static event_printer printer;
    bool is_json = false, is_summary = false;
    for (int option; (option = syntax_next_option(self, argc, argv)) >= 0;) {
        if (option == 'F')
            printer.is_flat = true;
        else if (option == 's')
            is_summary = true;
        else if (option == OPTION_JSON)
            is_json = true;
        else
            trace_input_take_option(&printer.input, option, optarg);
    }
    trace_input_open(&printer.input, argc, argv);
    if (is_summary)
        trace_print_summary(&printer.input, is_json);
    else
        require_memory(
            trace_merge(&printer.input.files,
                        &(merge_visitor){is_json ? print_object : print_line, NULL, &printer}));
    flush_lines(&printer);
    trace_input_close(&printer.input);
    return EXIT_SUCCESS;
}
