/* `jitlamp crash`. */
#include "cli/crash.h"

#include "cli/command.h"
#include "cli/directories.h"
#include "cli/messages.h"
#include "cli/syntax.h"

#include <stdio.h>

static const char help[] =
    "Usage: jitlamp crash PROGRAM CORE [OPTIONS]\n\n"
    "Prints the signal, and for each thread its stack through native and generated code, its open\n"
    "spans and its last trace events. The exit status is 1 if the report says that something is\n"
    "missing.\n\n"
    "      --frames N        frames from each end of a deep stack (default: 64); 0 for all\n"
    "      --last N          events of each thread (default: 20)\n"
    "      --source          also print each frame's line, from the source file as it is now\n"
    "      --trace FILE      the file behind the trace's rings, if it has moved\n"
    "      --sysroot DIR     look here for the files that the core names\n"
    "      --json            one JSON object\n" DIRECTORY_HELP
    "\nExample:\n  jitlamp crash ./my-vm core --source\n";

static const struct option options[] = {
    {"frames", required_argument, NULL, 'f'},
    {"last", required_argument, NULL, 'l'},
    {"source", no_argument, NULL, 's'},
    {"trace", required_argument, NULL, 't'},
    {"sysroot", required_argument, NULL, 'r'},
    JSON_OPTION,
    HELP_OPTION,
    DIRECTORY_OPTION,
    {0},
};

static const syntax usage = {.name = "crash",
                             .help = help,
                             .letters = ":h",
                             .options = options,
                             .operands = "a program and its core",
                             .fewest_operands = 2,
                             .most_operands = 2};

static const char *word_event(crash_report *report, const merged_event *merged)
{
    return report->is_json ? crash_json_of_event(report, merged)
                           : crash_text_of_event(report, merged);
}

static void keep_event(void *context, size_t thread, const merged_event *merged)
{
    crash_report *report = context;
    require_memory(VECTOR_PUSH(&report->traces[thread].events, word_event(report, merged)));
}

static void keep_span(void *context, size_t thread, size_t index, size_t count,
                      const merged_event *entry)
{
    crash_report *report = context;
    thread_trace *trace = &report->traces[thread];
    if (!trace->spans)
        trace->spans = arena_allocate(&report->crash.gaps.memory, count * sizeof *trace->spans);
    require_memory(trace->spans);
    trace->span_count = count;
    trace->spans[index] = word_event(report, entry);
}

static int print_report(crash_report *report, uint64_t last)
{
    crash *crash = &report->crash;
    report->traces = calloc(crash->core.threads.count + 1, sizeof *report->traces);
    require_memory(report->traces);
    history_visit(&crash->rings, &crash->core, last,
                  &(history_visitor){keep_event, keep_span, report}, &crash->gaps);
    require_memory(!crash->gaps.is_out_of_memory);
    if (report->is_json)
        crash_print_json(report);
    else
        crash_print_text(report);
    for (size_t at = 0; at < crash->core.threads.count; at++)
        free((void *)report->traces[at].events.items);
    free(report->traces);
    return crash_is_whole(crash) ? EXIT_SUCCESS : EXIT_FINDING;
}

int command_crash(int argc, char **argv)
{
    source_files sources = {0};
    crash_report report = {.most_frames = 64};
    crash_options wanted = {0};
    uint64_t last = 20;
    for (int option; (option = syntax_next_option(&usage, argc, argv)) >= 0;) {
        if (option == 'f')
            report.most_frames = count_from("--frames", optarg, 0);
        else if (option == 'l')
            last = count_from("--last", optarg, 0);
        else if (option == 's')
            report.sources = &sources;
        else if (option == 't')
            wanted.trace = optarg;
        else if (option == 'r')
            wanted.sysroot = optarg;
        else if (option == OPTION_JSON)
            report.is_json = true;
    }
    wanted.program = argv[optind];
    wanted.core = argv[optind + 1];
    wanted.files = *directories_options();
    jitlamp_error error;
    int status = crash_open(&report.crash, &wanted, &error) ? complain("%s", error.message)
                                                            : print_report(&report, last);
    crash_close(&report.crash);
    source_files_release(&sources);
    return status;
}
