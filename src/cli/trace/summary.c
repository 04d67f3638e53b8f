/* A span counts at its exit, if its entry is in the trace too. */
#include "cli/trace/summary.h"

#include "cli/messages.h"
#include "cli/trace/json.h"
#include "format/trace_site.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

typedef struct row {
    const jitlamp_site_info *site;
    uint64_t count;
    uint64_t sum;
    uint64_t total; /* a span inside itself counts once */
    uint64_t self;
    uint64_t longest;
} row;

typedef struct summary {
    trace_input *input;
    VECTOR(row) rows;
    map open; /* for a ring and a site: how many are open, plus one */
} summary;

/* Returns how many are open then. */
static uint64_t count_open(summary *summary, const merged_event *merged, int change)
{
    uint64_t key = (uint64_t)merged->ring << 32 | merged->site->index;
    uint64_t before = map_get(&summary->open, key), after = (before ? before : 1) + change;
    require_memory(map_put(&summary->open, key, after));
    return after - 1;
}

static bool add_event(void *context, const merged_event *merged)
{
    summary *summary = context;
    const trace_event *event = &merged->event;
    if (event->type == TRACE_ENTRY)
        return count_open(summary, merged, 1);
    bool is_outermost = merged->has_entry && !count_open(summary, merged, -1);
    if ((event->type == TRACE_EXIT && !merged->has_entry) ||
        !trace_input_passes(summary->input, merged))
        return true;
    while (summary->rows.count <= merged->site->index)
        require_memory(VECTOR_PUSH(&summary->rows, (row){0}));
    row *row = &summary->rows.items[merged->site->index];
    row->site = event->site;
    row->count++;
    row->sum += event->duration;
    row->total += is_outermost ? event->duration : 0;
    row->self += event->duration > merged->inner_time ? event->duration - merged->inner_time : 0;
    row->longest = event->duration > row->longest ? event->duration : row->longest;
    return true;
}

static bool forget_entry(void *summary, const merged_event *entry)
{
    count_open(summary, entry, -1);
    return true;
}

static int compare_rows(const void *first, const void *second)
{
    const row *one = first, *other = second;
    if (one->total != other->total)
        return one->total > other->total ? -1 : 1;
    if (one->count != other->count)
        return one->count > other->count ? -1 : 1;
    int order = one->count ? strcmp(one->site->component, other->site->component) : 0;
    return order || !one->count ? order : strcmp(one->site->name, other->site->name);
}

static void print_row(const row *row)
{
    char bytes[TRACE_LINE_BYTES];
    printf("%10" PRIu64, row->count);
    const uint64_t times[] = {row->total, row->self, row->sum / row->count, row->longest};
    for (size_t at = 0; at < sizeof times / sizeof *times; at++) {
        trace_line line = {bytes, bytes + sizeof bytes};
        if (row->site->kind == JITLAMP_SITE_SPAN)
            line_duration(&line, times[at]);
        printf("  %11.*s", (int)(line.at - bytes), bytes);
    }
    trace_line line = {bytes, bytes + sizeof bytes};
    line_site(&line, row->site);
    line_string(&line, "  ");
    line_text(&line, row->site->file, strlen(row->site->file));
    printf("  %.*s:%u\n", (int)(line.at - bytes), bytes, row->site->line);
}

static void print_object(const row *row)
{
    json_print_line(
        json_pack("{so ss so so sI sI sI sI sI}", "site", json_of_site_name(row->site), "kind",
                  site_kind_name(row->site->kind), "file", json_of_site_file(row->site), "line",
                  json_of_line(row->site->line), "count", (json_int_t)row->count, "total",
                  (json_int_t)row->total, "self", (json_int_t)row->self, "mean",
                  (json_int_t)(row->sum / row->count), "longest", (json_int_t)row->longest));
}

void trace_print_summary(trace_input *input, bool is_json)
{
    summary summary = {.input = input};
    require_memory(trace_merge(&input->files, &(merge_visitor){add_event, forget_entry, &summary}));
    if (summary.rows.count)
        qsort(summary.rows.items, summary.rows.count, sizeof(row), compare_rows);
    if (!is_json)
        puts("     count        total         self         mean      longest  site");
    for (size_t at = 0; at < summary.rows.count && summary.rows.items[at].count; at++)
        (is_json ? print_object : print_row)(&summary.rows.items[at]);
    free(summary.rows.items);
    map_release(&summary.open);
}
