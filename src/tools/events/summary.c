#include "tools/events/summary.h"

#include <string.h>

typedef struct summarizer {
    site_summaries *rows; /* by the site's index */
    const trace_files *files;
    trace_filter *filter;
    map open; /* for a ring or a coroutine, and a site: how many spans are open, plus one */
} summarizer;

/* False when memory has run out. */
static bool count_open(summarizer *self, const merged_event *merged, int change, uint64_t *open)
{
    uint32_t coroutine = merged->event.coroutine;
    uint64_t owner = (uint64_t)coroutine << 32 | (coroutine ? merged->process : merged->ring);
    uint64_t key = hash_mix(owner, merged->site->index);
    uint64_t before = map_get(&self->open, key), after = (before ? before : 1) + change;
    *open = after - 1;
    return map_put(&self->open, key, after);
}

static bool add_hit(site_summaries *rows, const merged_event *merged, bool is_outermost)
{
    const trace_event *event = &merged->event;
    while (rows->count <= merged->site->index)
        if (!VECTOR_PUSH(rows, (site_summary){0}))
            return false;
    site_summary *row = &rows->items[merged->site->index];
    row->site = event->site;
    row->count++;
    row->untimed += trace_is_untimed(event);
    if (trace_is_untimed(event))
        return true;
    row->sum += event->duration;
    row->total += is_outermost ? event->duration : 0;
    row->self += event->duration > merged->inner_time ? event->duration - merged->inner_time : 0;
    row->longest = event->duration > row->longest ? event->duration : row->longest;
    return true;
}

static bool add_event(void *context, const merged_event *merged)
{
    summarizer *self = context;
    uint64_t open = 0;
    if (merged->event.type == TRACE_ENTRY)
        return count_open(self, merged, 1, &open);
    if (merged->has_entry && !count_open(self, merged, -1, &open))
        return false;
    if ((merged->event.type == TRACE_EXIT && !merged->has_entry) ||
        !trace_filter_passes(self->filter, self->files, merged))
        return true;
    return add_hit(self->rows, merged, merged->has_entry && !open);
}

static bool forget_entry(void *self, const merged_event *entry)
{
    uint64_t open;
    return count_open(self, entry, -1, &open);
}

static int compare_rows(const void *first, const void *second)
{
    const site_summary *one = first, *other = second;
    if (one->total != other->total)
        return one->total > other->total ? -1 : 1;
    if (one->count != other->count)
        return one->count > other->count ? -1 : 1;
    int order = one->count ? strcmp(one->site->component, other->site->component) : 0;
    return order || !one->count ? order : strcmp(one->site->name, other->site->name);
}

bool trace_summarize(site_summaries *rows, trace_files *files, trace_filter *filter)
{
    summarizer self = {.rows = rows, .files = files, .filter = filter};
    bool has_memory = trace_merge(files, &(merge_visitor){add_event, forget_entry, &self});
    map_release(&self.open);
    if (rows->count)
        qsort(rows->items, rows->count, sizeof *rows->items, compare_rows);
    while (rows->count && !rows->items[rows->count - 1].count)
        rows->count--;
    return has_memory;
}
