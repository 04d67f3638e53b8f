#include "cli/profile/text.h"

#include "cli/messages.h"
#include "cli/own_code.h"
#include "cli/profile/short_name.h"
#include "cli/profile/thread_rows.h"
#include "tools/system/escape.h"

#include <inttypes.h>
#include <string.h>

enum {
    WIDEST_NAME = 56, /* a longer one is shortened, and may still push its own line out */
    MOST_NATIVE_ROWS = 5,
    FEW_SAMPLES = 25, /* with fewer, chance alone often moves a share by ten points */
    MOST_EQUALS = 2   /* rows with the same total */
};

typedef struct printer {
    FILE *out;
    const palette *colours;
    const call_tree *tree;
    size_t top;
} printer;

typedef struct readable_time {
    char text[24];
} readable_time;

static readable_time readable_time_of(uint64_t nanoseconds)
{
    readable_time time;
    double seconds = (double)nanoseconds / 1e9;
    if (seconds < 0.9995)
        snprintf(time.text, sizeof time.text, "%.0f ms", seconds * 1e3);
    else
        snprintf(time.text, sizeof time.text, "%.*f s", seconds < 99.995 ? 2 : 0, seconds);
    return time;
}

static double percent(uint64_t part, uint64_t whole)
{
    return whole ? 100.0 * (double)part / (double)whole : 0;
}

static const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

static size_t width_of(const char *name)
{
    size_t width = 0;
    for (; *name; name++)
        width += (*name & 0xc0) != 0x80;
    return width;
}

static void print_time(const printer *printer, profile_weight weight)
{
    fprintf(printer->out, "%6.1f%% %8s ",
            percent(weight.nanoseconds, printer->tree->total.nanoseconds),
            readable_time_of(weight.nanoseconds).text);
}

static const char *name_of(const printer *printer, const hot_spot *spot)
{
    const char *name =
        call_tree_text(printer->tree, printer->tree->functions.items[spot->function].name);
    return width_of(name) > WIDEST_NAME ? short_name_of(name) : name;
}

static void print_spot(const printer *printer, const hot_spot *spot, size_t column)
{
    const profile_function *function = &printer->tree->functions.items[spot->function];
    const char *name = name_of(printer, spot);
    const char *source = call_tree_text(printer->tree, function->file);
    const char *module = call_tree_text(printer->tree, function->module);
    const char *file = function->file ? source : module;
    bool is_own = is_own_code(name, source, module);
    print_time(printer, spot->own);
    print_time(printer, spot->total);
    fprintf(printer->out, " %s%s%s", is_own ? printer->colours->own : "", name,
            is_own ? printer->colours->end : "");
    if (*file || spot->line)
        fprintf(printer->out, "%*s  %s",
                width_of(name) < column ? (int)(column - width_of(name)) : 0, "",
                *file ? file : "??");
    if (spot->line)
        fprintf(printer->out, ":%u", spot->line);
    fputc('\n', printer->out);
}

/* The way from a thread's entry to its work is many functions with the same total, which would fill
 * the table. So only the innermost get rows. This counts those that are left out from `at` on. */
static size_t count_left_out(const hot_spots *spots, size_t at)
{
    size_t end = at;
    while (at >= MOST_EQUALS && end < spots->count && !spots->items[end].own.nanoseconds &&
           spots->items[end].total.nanoseconds == spots->items[at - MOST_EQUALS].total.nanoseconds)
        end++;
    return end - at;
}

static void print_spots(const printer *printer, const char *title, hot_spots *spots,
                        bool is_by_total)
{
    hot_spots_sort(spots, is_by_total);
    VECTOR(size_t) rows = {0};
    size_t column = 0;
    for (size_t at = 0; at < spots->count && rows.count < printer->top &&
                        (is_by_total || spots->items[at].own.nanoseconds);
         at++, at += count_left_out(spots, at)) {
        size_t width = width_of(name_of(printer, &spots->items[at]));
        column = width > column && width <= WIDEST_NAME ? width : column;
        require_memory(VECTOR_PUSH(&rows, at));
    }
    if (rows.count)
        fprintf(printer->out, "\n%s%16s %16s  %s, by %s time%s\n", printer->colours->heading, "own",
                "total", title, is_by_total ? "total" : "own", printer->colours->end);
    for (size_t at = 0; at < rows.count; at++) {
        size_t left_out = is_by_total ? count_left_out(spots, rows.items[at] + 1) : 0;
        print_spot(printer, &spots->items[rows.items[at]], column);
        if (left_out)
            fprintf(printer->out, "%35s... and %zu more with that total\n", "", left_out);
    }
    free(rows.items);
}

static void print_tables(const printer *printer, hot_spots *functions, hot_spots *lines)
{
    print_spots(printer, "Functions", functions, false);
    print_spots(printer, "Functions", functions, true);
    print_spots(printer, "Lines", lines, false);
    print_spots(printer, "Lines", lines, true);
}

static bool is_no_frames(const printer *printer, const hot_spot *spot)
{
    return spot->kinds == 1U << FRAME_UNKNOWN &&
           !strcmp(name_of(printer, spot), CALL_TREE_NO_FRAMES);
}

static void print_native_functions(printer printer, const hot_spots *functions)
{
    hot_spots native = {0};
    for (size_t at = 0; at < functions->count; at++) {
        const hot_spot *spot = &functions->items[at];
        if (!profile_function_is_of_language(&printer.tree->functions.items[spot->function]) &&
            !is_no_frames(&printer, spot))
            require_memory(VECTOR_PUSH(&native, *spot));
    }
    printer.top = printer.top < MOST_NATIVE_ROWS ? printer.top : MOST_NATIVE_ROWS;
    print_spots(&printer, "Native functions", &native, false);
    free(native.items);
}

/* A runtime's own functions would fill the tables, and hide which of the user's is slow. So if over
 * a quarter of the time is under language frames, the tables are of those. Half would be too much
 * to ask, since the threads of a JIT and a collector can take that. Returns whether it printed. */
static bool print_language_tables(const printer *printer, const profile_summary *summary)
{
    hot_spots functions = {0}, lines = {0};
    require_memory(hot_spots_of_functions(&functions, printer->tree, COUNT_LANGUAGE_FRAMES));
    uint64_t time = 0, all = printer->tree->total.nanoseconds;
    for (size_t at = 0; at < functions.count; at++)
        time += functions.items[at].own.nanoseconds;
    bool is_enough = time > all / 4;
    if (is_enough) {
        require_memory(hot_spots_of_lines(&lines, printer->tree, COUNT_LANGUAGE_FRAMES));
        fprintf(printer->out,
                "%.1f%% of it is under language frames, whose own time includes the native code "
                "that they call.\n",
                percent(time, all));
        print_tables(printer, &functions, &lines);
        print_native_functions(*printer, &summary->functions);
    }
    free(functions.items);
    free(lines.items);
    return is_enough;
}

static void print_thread(const printer *printer, const thread_row *row)
{
    const profile_thread *thread = &printer->tree->threads.items[row->group.number];
    const char *name = call_tree_text(printer->tree, thread->name);
    const char *process = call_tree_text(printer->tree, thread->process_name);
    bool has_own_name = thread->name != thread->process_name;
    print_time(printer, row->group.weight);
    if (row->process_count > 1)
        fprintf(printer->out, " %s%s%s (%zu%s processes)\n", has_own_name ? name : "",
                has_own_name ? ", in " : "", process, row->process_count,
                row->has_uncounted ? " or more" : "");
    else if (!thread->id && !strcmp(name, CALL_TREE_UNSAMPLED))
        fprintf(printer->out, " %s\n", name);
    else if (!thread->id)
        fprintf(printer->out, " later threads named %s, in %s\n", name, process);
    else if (has_own_name)
        fprintf(printer->out, " %s (%u), in %s (%u)\n", name, thread->id, process,
                thread->process_id);
    else if (thread->id != thread->process_id)
        fprintf(printer->out, " thread %u, in %s (%u)\n", thread->id, process, thread->process_id);
    else
        fprintf(printer->out, " %s (%u)\n", process, thread->process_id);
}

static void print_threads(const printer *printer, const profile_summary *summary)
{
    if (summary->threads.count < 2 || !printer->top)
        return;
    thread_rows rows = thread_rows_of(summary);
    fprintf(printer->out, "\n%s%16s  Threads%s\n", printer->colours->heading, "time",
            printer->colours->end);
    for (size_t at = 0; at < rows.count && at < printer->top; at++)
        print_thread(printer, &rows.items[at]);
    if (rows.count > printer->top)
        fprintf(printer->out, "%18s... and %zu more\n", "", rows.count - printer->top);
    free(rows.items);
}

/* Returns whether there was enough of it to explain. */
static bool explain_no_frames(const printer *printer, const profile_summary *summary)
{
    for (size_t at = 0; at < summary->functions.count; at++) {
        const hot_spot *spot = &summary->functions.items[at];
        if (!is_no_frames(printer, spot) || !profile_summary_is_large(summary, spot->own))
            continue;
        fprintf(printer->out,
                "\n%.1f%% of the time is " CALL_TREE_NO_FRAMES ": that of threads and processes "
                "which ended before their first sample,\nor could not be read. A higher --rate "
                "catches more of the short ones.\n",
                percent(spot->own.nanoseconds, printer->tree->total.nanoseconds));
        return true;
    }
    return false;
}

static void print_stops(const printer *printer, const stack_groups *stops)
{
    uint64_t cut = 0, all = printer->tree->total.samples;
    for (size_t at = 0; at < stops->count; at++)
        cut += stops->items[at].weight.samples;
    fprintf(printer->out, "\n%.1f%% of the stacks were cut short (%" PRIu64 " of %" PRIu64 "):\n",
            percent(cut, all), cut, all);
    for (size_t at = 0; at < stops->count; at++)
        fprintf(printer->out, "%6.1f%%  %s\n", percent(stops->items[at].weight.samples, all),
                call_tree_text(printer->tree, stops->items[at].number));
}

static void print_heading(const printer *printer, const profile_summary *summary)
{
    const sampler_request *request = summary->request;
    profile_weight total = printer->tree->total;
    text command = {0};
    require_memory(
        escape_append(&command, summary->result->command ? summary->result->command : "??"));
    fprintf(printer->out, "Profile of %s\n", command.items);
    free(command.items);
    fprintf(printer->out, "%s of %s time in %s, from %" PRIu64 " sample%s at %u Hz\n",
            readable_time_of(total.nanoseconds).text, request->is_wall ? "wall" : "CPU",
            readable_time_of(summary->result->elapsed).text, total.samples, plural(total.samples),
            request->rate);
    if (total.samples && total.samples < FEW_SAMPLES)
        fprintf(printer->out,
                "%sThat is too few samples to trust the shares.%s Sample for longer, or at a "
                "higher --rate.\n",
                printer->colours->warning, printer->colours->end);
    const char *why_empty = profile_summary_why_empty(summary);
    if (why_empty)
        fprintf(printer->out, "\n%s\n", why_empty);
}

void print_profile(FILE *out, const palette *colours, profile_summary *summary, size_t top)
{
    printer printer = {out, colours, summary->tree, top};
    print_heading(&printer, summary);
    if (summary->request->has_runtime_frames || !print_language_tables(&printer, summary))
        print_tables(&printer, &summary->functions, &summary->lines);
    print_threads(&printer, summary);
    bool lacks_frames = explain_no_frames(&printer, summary);
    if (summary->stops.count)
        print_stops(&printer, &summary->stops);
    else if (summary->tree->total.samples && !lacks_frames)
        fputs("\nNo stack was cut short.\n", out);
    if (summary->warnings.count)
        fprintf(out, "\n%sWarnings:%s\n", colours->warning, colours->end);
    for (size_t at = 0; at < summary->warnings.count; at++)
        fprintf(out, "  %s\n", summary->warnings.items[at]);
}
