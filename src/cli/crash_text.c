/* A crash report for people. */
#include "cli/crash.h"
#include "cli/escaped.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    WIDEST_NAME = 32 /* a longer one pushes its own line out, and no other */
};

const char *crash_text_of_event(crash_report *report, const merged_event *merged)
{
    static char bytes[TRACE_LINE_BYTES];
    trace_line line = {bytes, bytes + sizeof bytes};
    trace_event event = merged->event;
    jitlamp_site_info site = *event.site;
    if (!event.words && *site.format) {
        site.format = "(its arguments are no longer in the trace)";
        event.site = &site;
    }
    line_event(&line, &event, false);
    return gaps_format(&report->crash.gaps, "%.*s", (int)(line.at - bytes), bytes);
}

static void print_signal(const signal_info *info, bool has_details, uint32_t process_id)
{
    signal_meaning meaning = signal_explain(info, has_details);
    fputs(meaning.name, stdout);
    if (meaning.has_address)
        printf(" at address 0x%" PRIx64, info->address);
    if (meaning.cause)
        printf(": %s", meaning.cause);
    if (meaning.sender && meaning.sender == process_id)
        fputs(", sent by the process itself", stdout);
    else if (meaning.sender)
        printf(", sent by process %u", meaning.sender);
    putchar('\n');
}

static void print_heading(const crash *crash)
{
    const core *core = &crash->core;
    if (core->process_id) {
        printf("Process %u: ", core->process_id);
        print_escaped("", core->command, "\n");
    }
    if (crash_has_signal(crash))
        print_signal(&core->signal, core->has_signal_details, core->process_id);
    else
        puts(core->threads.count ? "No signal: the core is of a live process"
                                 : "The signal is unknown");
}

static const char *name_of(const crash_row *row)
{
    if (row->frame->method == UNWIND_SIGNAL)
        return "<signal handler called>";
    return row->source->function ? row->source->function : "??";
}

static void print_place(const crash_row *row)
{
    const module *module = row->frame->location->place.module;
    fputs("  ", stdout);
    if (row->source->file && row->source->line) {
        print_escaped("", row->source->file, "");
        printf(":%u", row->source->line);
    } else if (module && module->kind != MODULE_GENERATED) {
        print_escaped("", module->path ? module->path : "[vdso]", "");
        printf("+0x%" PRIx64, row->frame->pc - module->bias);
    } else {
        fputs(row->frame->location->is_code ? "??" : "(not code)", stdout);
    }
    bool is_generated = module && module->kind == MODULE_GENERATED;
    if (is_generated || row->source->is_inlined)
        printf(" (%s%s%s)", is_generated ? "generated" : "",
               is_generated && row->source->is_inlined ? ", " : "",
               row->source->is_inlined ? "inlined" : "");
}

static void print_row(crash_report *report, const crash_row *row, int digits, size_t width)
{
    if (row->skipped)
        printf("  ... %" PRIu64 " more frames; --frames 0 shows all\n", row->skipped);
    printf("  #%-*" PRIu64 " 0x%012" PRIx64 "  ", digits, row->number, row->frame->pc);
    size_t length = print_escaped("", name_of(row), "");
    if (row->frame->method != UNWIND_SIGNAL) {
        printf("%*s", length < width ? (int)(width - length) : 0, "");
        print_place(row);
    }
    putchar('\n');
    const char *line =
        report->sources ? source_files_line(report->sources, row->source->file, row->source->line)
                        : NULL;
    if (line) {
        printf("%*s| ", digits + 20, "");
        print_escaped("", line, "\n");
    }
    if (row->frame->method == UNWIND_FRAME_POINTER && !row->source->is_inlined)
        puts("  ... by the frame pointer, which is a guess: frames may be missing here");
}

static void print_stack(crash_report *report, size_t thread)
{
    crash_rows rows = crash_rows_of(report, thread);
    crash_row row;
    size_t width = 0;
    for (crash_rows ahead = rows; crash_rows_next(&ahead, &row);) {
        size_t length = strnlen(name_of(&row), WIDEST_NAME + 1);
        width = length > width && length <= WIDEST_NAME ? length : width;
    }
    int digits = snprintf(NULL, 0, "%" PRIu64, rows.count - 1);
    while (crash_rows_next(&rows, &row))
        print_row(report, &row, digits, width);
    if (rows.stack->stop)
        printf("  The stack stops here: %s.\n", rows.stack->stop);
}

static void print_lines(const char *title, const char *const *lines, size_t count, uint64_t most)
{
    if (count)
        printf("\n  %s:\n", title);
    for (size_t at = 0; at < count; at++) {
        if (most && at == most && count - most > most) {
            printf("  ... %" PRIu64 " more\n", count - 2 * most);
            at = count - most;
        }
        fputs(lines[at] ? lines[at] : "   (unknown)\n", stdout);
    }
}

static void print_thread(crash_report *report, size_t index)
{
    const crash *crash = &report->crash;
    const thread_trace *trace = &report->traces[index];
    printf("\nThread %u%s\n", crash->core.threads.items[index].id,
           !index && crash_has_signal(crash) ? ", which got the signal" : "");
    if (crash->stacks[index].handled.number) {
        fputs("  It was handling ", stdout);
        print_signal(&crash->stacks[index].handled, true, 0);
    }
    print_stack(report, index);
    print_lines("Open spans", trace->spans, trace->span_count, report->most_frames);
    print_lines("Last events", trace->events.items, trace->events.count, 0);
}

void crash_print_text(crash_report *report)
{
    const gaps *gaps = &report->crash.gaps;
    print_heading(&report->crash);
    for (size_t at = 0; at < report->crash.core.threads.count; at++)
        print_thread(report, at);
    if (gaps->count)
        puts("\nWhat is missing:");
    for (size_t at = 0; at < gaps->count && at < MOST_GAPS; at++)
        print_escaped("  ", gaps->messages[at], "\n");
    if (gaps->count > MOST_GAPS)
        printf("  and %zu more\n", gaps->count - MOST_GAPS);
}
