#include "cli/trace/summary.h"

#include "cli/json.h"
#include "cli/messages.h"
#include "cli/terminal.h"
#include "format/trace_site.h"
#include "tools/events/json.h"
#include "tools/events/summary.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static uint64_t mean_of(const site_summary *row)
{
    return row->count > row->untimed ? row->sum / (row->count - row->untimed) : 0;
}

static void print_row(const site_summary *row)
{
    char bytes[TRACE_LINE_BYTES];
    printf("%10" PRIu64, row->count);
    const uint64_t times[] = {row->total, row->self, mean_of(row), row->longest};
    for (size_t at = 0; at < sizeof times / sizeof *times; at++) {
        trace_line line = {bytes, bytes + sizeof bytes};
        if (row->site->kind == JITLAMP_SITE_SPAN && row->count > row->untimed)
            line_duration(&line, times[at]);
        printf("  %11.*s", (int)(line.at - bytes), bytes);
    }
    trace_line line = {bytes, bytes + sizeof bytes};
    line_site(&line, row->site);
    line_string(&line, "  ");
    line_text(&line, row->site->file, strlen(row->site->file));
    printf("  %.*s:%u", (int)(line.at - bytes), bytes, row->site->line);
    if (row->untimed)
        printf("  (%" PRIu64 " unwound at unknown times)", row->untimed);
    putchar('\n');
}

static void print_object(const site_summary *row)
{
    json_print_line(json_pack(
        "{so ss so so sI sI sI sI sI sI}", "site", json_of_site_name(row->site), "kind",
        site_kind_name(row->site->kind), "file", json_of_site_file(row->site), "line",
        json_of_line(row->site->line), "count", (json_int_t)row->count, "untimed",
        (json_int_t)row->untimed, "total", (json_int_t)row->total, "self", (json_int_t)row->self,
        "mean", (json_int_t)mean_of(row), "longest", (json_int_t)row->longest));
}

void trace_print_summary(trace_input *input, bool is_json)
{
    site_summaries rows = {0};
    require_memory(trace_summarize(&rows, &input->files, &input->filter));
    if (!is_json)
        print_heading_line("     count        total         self         mean      longest  site");
    for (size_t at = 0; at < rows.count; at++)
        (is_json ? print_object : print_row)(&rows.items[at]);
    free(rows.items);
}
