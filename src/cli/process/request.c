#include "cli/process/request.h"

#include "cli/command.h"
#include "cli/directories.h"
#include "cli/messages.h"
#include "cli/process/json.h"
#include "cli/process/text.h"

report_request report_request_read(const command *command, int argc, char **argv)
{
    report_request request = {.most_frames = 64, .last_events = 20};
    for (int option; (option = syntax_next_option(command, argc, argv)) >= 0;) {
        if (option == 'f')
            request.most_frames = count_from("--frames", optarg, 0);
        else if (option == 'R')
            request.options.has_runtime_frames = true;
        else if (option == 'l')
            request.last_events = count_from("--last", optarg, 0);
        else if (option == 's')
            request.wants_source = true;
        else if (option == 't')
            request.trace = optarg;
        else if (option == 'p')
            request.options.process_id = process_id_from(optarg);
        else if (option == OPTION_SYSROOT)
            request.options.sysroot = optarg;
        else if (option == OPTION_JSON)
            request.is_json = true;
    }
    request.options.files = *directories_options();
    return request;
}

static const char *word_event(printer *printer, const merged_event *merged)
{
    return printer->is_json ? json_of_trace_event(printer, merged)
                            : text_of_trace_event(printer, merged);
}

static void keep_event(void *context, size_t thread, const merged_event *merged)
{
    printer *printer = context;
    require_memory(VECTOR_PUSH(&printer->traces[thread].events, word_event(printer, merged)));
}

static void keep_span(void *context, size_t thread, size_t index, size_t count,
                      const merged_event *entry)
{
    printer *printer = context;
    thread_trace *trace = &printer->traces[thread];
    if (!trace->spans)
        trace->spans = arena_allocate(&printer->report.process.arena, count * sizeof *trace->spans);
    require_memory(trace->spans);
    trace->span_count = count;
    trace->spans[index] = word_event(printer, entry);
}

static int print_report(printer *printer, const report_request *request)
{
    report *report = &printer->report;
    const report_options *options = &request->options;
    printer->rings.paths =
        (namer_paths){report->process.root, options->program, options->files.debug_directories};
    if (printer->sources)
        printer->sources->root = report->process.root;
    rings_gather(&printer->rings, &report->modules, request->trace);
    printer->traces = calloc(report->process.threads.count + 1, sizeof *printer->traces);
    require_memory(printer->traces && thread_groups_make(report, &printer->groups));
    history_visit(&printer->rings, &report->process, request->last_events,
                  &(history_visitor){keep_event, keep_span, printer});
    require_memory(!report->process.is_out_of_memory);
    if (printer->is_json)
        print_json_report(printer);
    else
        print_text_report(printer);
    for (size_t at = 0; at < report->process.threads.count; at++)
        free((void *)printer->traces[at].events.items);
    free(printer->traces);
    return report_is_whole(report) && !report->cause.deadlocks.count ? EXIT_SUCCESS : EXIT_FINDING;
}

int report_request_run(const report_request *request)
{
    source_files sources = {0};
    printer printer = {.most_frames = request->most_frames,
                       .is_json = request->is_json,
                       .sources = request->wants_source ? &sources : NULL};
    jitlamp_error error;
    int status = report_open(&printer.report, &request->options, &error)
                     ? complain("%s", error.message)
                     : print_report(&printer, request);
    rings_release(&printer.rings);
    report_close(&printer.report);
    source_files_release(&sources);
    return status;
}
