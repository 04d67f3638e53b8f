/* `jitlamp trace print`. */
#include "cli/command.h"
#include "cli/json.h"
#include "cli/messages.h"
#include "cli/trace.h"
#include "format/trace_site.h"

#include <getopt.h>
#include <stdio.h>

static const char help[] =
    "Usage: jitlamp trace print FILE... [OPTIONS]\n\n"
    "Prints the events of all threads in the order of time: seconds from the start, the thread's\n"
    "id, and then > for an entry, < for an exit with its duration, - for an event or ! for a "
    "failed\n"
    "assertion. Give all the files of a stream together. What is missing goes to standard "
    "error.\n\n" FILTER_HELP "      --flat              do not indent spans\n"
    "      --summary           a table by site instead: counts, and the times of spans\n"
    "      --json              one JSON object a line, with times in nanoseconds\n"
    "\nExample:\n  jitlamp trace print vm.trace -e gc --since 1.5\n";

static const struct option options[] = {
    FILTER_OPTIONS,
    {"flat", no_argument, NULL, 'F'},
    {"summary", no_argument, NULL, 's'},
    {"json", no_argument, NULL, 'J'},
    {"help", no_argument, NULL, 'h'},
    {0},
};

typedef struct printer {
    trace_input input;
    bool is_flat;
    size_t size;
    char lines[3 * TRACE_LINE_BYTES];
} printer;

static void flush_lines(printer *printer)
{
    fwrite(printer->lines, 1, printer->size, stdout);
    printer->size = 0;
    flush_output();
}

static bool print_line(void *context, const merged_event *merged)
{
    printer *printer = context;
    if (!trace_input_passes(&printer->input, merged))
        return true;
    if (printer->size > sizeof printer->lines - TRACE_LINE_BYTES)
        flush_lines(printer);
    char *start = printer->lines + printer->size;
    trace_line line = {start, start + TRACE_LINE_BYTES};
    line_event(&line, &merged->event, printer->is_flat);
    printer->size += (size_t)(line.at - start);
    return true;
}

json_t *json_of_event(const merged_event *merged)
{
    const trace_event *event = &merged->event;
    const jitlamp_site_info *site = event->site;
    bool is_exit = event->type == TRACE_EXIT;
    const char *type = is_exit                      ? "exit"
                       : event->type == TRACE_ENTRY ? "entry"
                                                    : site_kind_name(site->kind);
    return json_pack("{sI sI sI sI ss so so so so so* so*}", "time", (json_int_t)event->time,
                     "process", (json_int_t)merged->header->process_id, "thread",
                     (json_int_t)event->thread_id, "depth", (json_int_t)event->depth, "type", type,
                     "site", json_of_site_name(site), "text", json_of_message(event), "file",
                     json_of_text(site->file), "line", json_of_line(site->line), "duration",
                     is_exit ? json_integer((json_int_t)event->duration) : NULL, "stack",
                     json_of_stack(event));
}

static bool print_object(void *context, const merged_event *merged)
{
    if (!trace_input_passes(&((printer *)context)->input, merged))
        return true;
    json_print(json_of_event(merged));
    putchar('\n');
    if (ferror(stdout))
        flush_output();
    return true;
}

int command_trace_print(int argc, char **argv)
{
    static printer printer;
    bool is_json = false, is_summary = false;
    for (int option;
         (option = getopt_long(argc, argv, FILTER_SHORT_OPTIONS "h", options, NULL)) >= 0;) {
        if (option == 'F')
            printer.is_flat = true;
        else if (option == 's')
            is_summary = true;
        else if (option == 'J')
            is_json = true;
        else if (option == 'h')
            return fputs(help, stdout) < 0;
        else if (!trace_input_take_option(&printer.input, option, optarg))
            return complain("see `jitlamp trace print --help`");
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
