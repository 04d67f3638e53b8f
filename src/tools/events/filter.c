#include "tools/events/filter.h"

#include "base/status.h"
#include "format/trace_selection.h"

jitlamp_status trace_filter_check(const trace_filter *filter, const trace_files *files,
                                  jitlamp_error *error)
{
    if (!filter->selection.count)
        return JITLAMP_OK;
    VECTOR(const jitlamp_site_info *) infos = {0};
    if (!VECTOR_RESERVE(&infos, files->sites.count))
        return FAIL_NO_MEMORY(error);
    for (; infos.count < files->sites.count; infos.count++)
        infos.items[infos.count] = &files->sites.items[infos.count]->info;
    jitlamp_status status = selection_require_matches(selection_of(filter->selection.items),
                                                      infos.items, infos.count, error);
    free((void *)infos.items);
    return status;
}

static bool matches_site(const trace_filter *filter, const trace_site *site)
{
    return selection_matches(selection_of(filter->selection.items), &site->info);
}

/* With no memory to keep the answer, it is worked out each time. */
static bool is_selected(trace_filter *filter, const trace_files *files, const trace_site *site)
{
    for (size_t at = filter->is_selected.count; at <= site->index; at++)
        if (!VECTOR_PUSH(&filter->is_selected, matches_site(filter, files->sites.items[at])))
            return matches_site(filter, site);
    return filter->is_selected.items[site->index];
}

bool trace_filter_passes(trace_filter *filter, const trace_files *files, const merged_event *merged)
{
    const trace_event *event = &merged->event;
    if (event->time < filter->since || event->time > filter->until - 1)
        return false;
    bool is_wanted = !filter->threads.count;
    for (size_t at = 0; at < filter->threads.count; at++)
        is_wanted |= filter->threads.items[at] == event->thread_id;
    return is_wanted && (!filter->selection.count || is_selected(filter, files, merged->site));
}

void trace_filter_release(trace_filter *filter)
{
    free(filter->selection.items);
    free(filter->threads.items);
    free(filter->is_selected.items);
}
