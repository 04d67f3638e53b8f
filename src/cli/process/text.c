#include "cli/process/text.h"

#include "cli/escaped.h"
#include "cli/own_code.h"
#include "cli/process/cause_text.h"
#include "cli/process/thread_list.h"
#include "cli/terminal.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    WIDEST_NAME = 32,         /* a longer one pushes its own line out, and no other */
    LAST_UNSHOWN_COLUMN = 200 /* beyond it the code is minified, and a line says little */
};

const char *text_of_trace_event(printer *printer, const merged_event *merged)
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
    return process_format(&printer->report.process, "%.*s", (int)(line.at - bytes), bytes);
}

static void print_heading(const report *report)
{
    const process *process = &report->process;
    if (process->id) {
        printf("Process %u: ", process->id);
        print_escaped("", process->command, "\n");
    }
    if (!report_has_signal(report) && !process->is_live)
        puts(process->threads.count ? "No signal: the core is of a live process"
                                    : "The signal is unknown");
    print_cause(report);
}

static const char *name_of(const backtrace_frame *frame)
{
    if (frame->method == UNWIND_SIGNAL)
        return "<signal handler called>";
    return frame->source->function ? frame->source->function : "??";
}

static bool is_javascript(const backtrace_frame *frame)
{
    return frame->language && !strcmp(frame->language, "javascript");
}

/* A script may have no name, as that of an `eval` has none. Error.stack then has this one. */
static const char *file_of(const backtrace_frame *frame)
{
    const jitlamp_source_frame *source = frame->source;
    return !source->file && source->line && is_javascript(frame) ? "<anonymous>" : source->file;
}

/* The address of a builtin function may be that of a stub which many share. */
static bool has_location(const backtrace_frame *frame)
{
    return !is_javascript(frame) || file_of(frame) || !frame->source->function;
}

static void print_location(const backtrace_frame *frame)
{
    const module *module = frame->file;
    const char *file = file_of(frame);
    if (file && frame->source->line) {
        print_escaped("", file, "");
        printf(":%u", frame->source->line);
        if (is_javascript(frame) && frame->source->column > LAST_UNSHOWN_COLUMN)
            printf(":%u", frame->source->column);
    } else if (frame->language && file) {
        print_escaped("", file, "");
    } else if (module) {
        print_escaped("", module_name(module), "");
        printf("+0x%" PRIx64, frame->address - module->bias);
    } else {
        fputs(frame->is_code ? "??" : "(not code)", stdout);
    }
}

static void print_marks(const backtrace_frame *frame)
{
    const char *marks[] = {frame->is_generated ? "generated" : NULL,
                           frame->source->is_inlined ? "inlined" : NULL,
                           frame->is_approximate ? "approximate" : NULL};
    bool has_mark = false;
    for (size_t at = 0; at < sizeof marks / sizeof *marks; at++) {
        if (marks[at])
            printf("%s%s", has_mark ? ", " : " (", marks[at]);
        has_mark |= marks[at] != NULL;
    }
    fputs(has_mark ? ")" : "", stdout);
}

static const char *colour_of(const backtrace_frame *frame)
{
    const char *module = frame->file && !frame->language ? frame->file->path : NULL;
    return is_own_code(frame->source->function, frame->source->file, module)
               ? palette_of(stdout)->own
               : "";
}

static void print_frame(printer *printer, const backtrace_frame *frame, int digits, size_t width)
{
    if (frame->skipped)
        printf("  ... %" PRIu64 " more frames; --frames 0 shows all\n", frame->skipped);
    printf("  #%-*" PRIu64 " ", digits, frame->number);
    if (frame->language)
        printf("%-14s  ", frame->language);
    else
        printf("0x%012" PRIx64 "  ", frame->address);
    const char *colour = colour_of(frame);
    size_t length = print_escaped(colour, name_of(frame), "");
    end_colour(colour);
    if (frame->method != UNWIND_SIGNAL) {
        if (has_location(frame)) {
            printf("%*s  ", length < width ? (int)(width - length) : 0, "");
            print_location(frame);
        }
        print_marks(frame);
    }
    putchar('\n');
    const char *line = printer->sources ? source_files_line(printer->sources, frame->source->file,
                                                            frame->source->line)
                                        : NULL;
    if (line) {
        printf("%*s| ", digits + 20, "");
        print_escaped("", line, "\n");
    }
}

/* A run of guesses gets one line, after its last frame. `first` is the run's first frame. */
static void mark_guess(backtrace rest, const backtrace_frame *frame, uint64_t *first)
{
    backtrace_frame next;
    bool is_guess = frame->method == UNWIND_FRAME_POINTER;
    if (is_guess && backtrace_next(&rest, &next) && !next.skipped &&
        next.method == UNWIND_FRAME_POINTER)
        return;
    if (is_guess && *first < frame->number)
        printf("  ... from #%" PRIu64 " on by the frame pointer, which is a guess: frames may be "
               "missing here and among those\n",
               *first);
    else if (is_guess)
        puts("  ... by the frame pointer, which is a guess: frames may be missing here");
    *first = frame->number + 1;
}

static void print_stack(printer *printer, size_t thread)
{
    backtrace frames = backtrace_of(&printer->report, thread, printer->most_frames);
    backtrace_frame frame;
    size_t width = 0;
    for (backtrace ahead = frames; backtrace_next(&ahead, &frame);) {
        size_t length = strnlen(name_of(&frame), WIDEST_NAME + 1);
        width = length > width && length <= WIDEST_NAME ? length : width;
    }
    int digits = snprintf(NULL, 0, "%" PRIu64, frames.count - 1);
    for (uint64_t first_guess = 0; backtrace_next(&frames, &frame);) {
        first_guess = frame.skipped ? frame.number : first_guess;
        print_frame(printer, &frame, digits, width);
        mark_guess(frames, &frame, &first_guess);
    }
    if (frames.stack->stop)
        printf("  The stack stops here: %s.\n", frames.stack->stop);
    if (frames.language->stop)
        print_escaped("  ", frames.language->stop, ".\n");
}

static void print_lines(const char *title, const char *whose, const char *const *lines,
                        size_t count, uint64_t most)
{
    if (count)
        printf("\n  %s%s:\n", title, whose);
    for (size_t at = 0; at < count; at++) {
        if (most && at == most && count - most > most) {
            printf("  ... %" PRIu64 " more\n", count - 2 * most);
            at = count - most;
        }
        fputs(lines[at] ? lines[at] : "   (unknown)\n", stdout);
    }
}

static void print_trace(printer *printer, size_t index, bool is_in_group)
{
    const thread_trace *trace = &printer->traces[index];
    char whose[32] = "";
    if (is_in_group)
        snprintf(whose, sizeof whose, " of thread %u",
                 printer->report.process.threads.items[index].id);
    print_lines("Open spans", whose, trace->spans, trace->span_count, printer->most_frames);
    print_lines("Last events", whose, trace->events.items, trace->events.count, 0);
}

static void print_group(printer *printer, const thread_group *group)
{
    const report *report = &printer->report;
    size_t index = group->threads[0];
    putchar('\n');
    const palette *colours = palette_of(stdout);
    fputs(colours->heading, stdout);
    print_thread_list(&report->process, group);
    printf("%s%s\n", !index && report_has_signal(report) ? ", which got the signal" : "",
           colours->end);
    if (report->process.threads.items[index].capture == THREAD_KERNEL_WORKER)
        puts("  A worker inside the kernel, such as io_uring's, has no stack in the process.");
    print_thread_cause(report, index);
    for (size_t at = 0; at < report->language_stacks[index].notes.count; at++)
        print_escaped("  ", report->language_stacks[index].notes.items[at].text, "\n");
    print_stack(printer, index);
    for (size_t at = 0; at < group->count; at++)
        print_trace(printer, group->threads[at], group->count > 1);
}

void print_text_report(printer *printer)
{
    const warnings *warnings = &printer->report.process.warnings;
    print_heading(&printer->report);
    for (size_t at = 0; at < printer->groups.count; at++)
        print_group(printer, &printer->groups.groups[at]);
    if (warnings->count)
        print_in(palette_of(stdout)->warning, "\nWhat is missing:\n");
    for (size_t at = 0; at < warnings->count && at < MOST_WARNINGS; at++)
        print_escaped("  ", warnings->messages[at], "\n");
    if (warnings->count > MOST_WARNINGS)
        printf("  and %zu more\n", warnings->count - MOST_WARNINGS);
}
