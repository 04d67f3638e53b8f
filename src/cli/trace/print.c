/* `jitlamp trace print`. */
#include "cli/command.h"
#include "cli/json.h"
#include "cli/messages.h"
#include "cli/syntax.h"
#include "cli/trace/input.h"
#include "cli/trace/summary.h"
#include "tools/events/json.h"

#include <stdio.h>

static const char help[] =
    "Usage: jitlamp trace print FILE... [OPTIONS]\n\n"
    "Prints the events of all threads in the order of time: seconds from the start, the thread's\n"
    "id, and then > for an entry, < for an exit with its duration, - for an event or ! for a "
    "failed\n"
    "assertion. Give all the files of a stream together. What is missing goes to standard "
    "error.\n\n" FILTER_HELP "      --flat              do not indent spans\n"
    "      --summary           a table by site instead: counts, and the times of spans\n"
    "      --json              one JSON object on a line for each, with times in nanoseconds\n"
    "\nExample:\n  jitlamp trace print vm.trace -e gc --since 1.5\n";

static const struct option options[] = {
    FILTER_OPTIONS,
    {"flat", no_argument, NULL, 'F'},
    {"summary", no_argument, NULL, 's'},
    JSON_OPTION,
    HELP_OPTION,
    {0},
};

static const syntax usage = {.name = "trace print",
                             .help = help,
                             .letters = ":h" FILTER_SHORT_OPTIONS,
                             .options = options,
                             .operands = "one or more traces",
                             .fewest_operands = 1,
                             .most_operands = SIZE_MAX};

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

int command_trace_print(int argc, char **argv)
{
    static event_printer printer;
    bool is_json = false, is_summary = false;
    for (int option; (option = syntax_next_option(&usage, argc, argv)) >= 0;) {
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
