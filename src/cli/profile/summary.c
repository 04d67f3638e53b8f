#include "cli/profile/summary.h"

#include "cli/messages.h"
#include "tools/system/escape.h"

#include <stdio.h>

enum {
    LARGE_PART = 10 /* a tenth */
};

int stack_group_compare(const void *left, const void *right)
{
    const stack_group *one = left, *other = right;
    if (one->weight.nanoseconds != other->weight.nanoseconds)
        return one->weight.nanoseconds > other->weight.nanoseconds ? -1 : 1;
    return one->number < other->number ? -1 : 1;
}

static stack_groups group_stacks(const call_tree *tree, bool is_by_stop)
{
    stack_groups groups = {0};
    map indexes = {0};
    for (size_t at = 0; at < tree->stacks.count; at++) {
        const profile_stack *stack = &tree->stacks.items[at];
        if (is_by_stop && !stack->stop)
            continue;
        stack_group group = {is_by_stop ? stack->stop : stack->thread, stack->weight};
        size_t index = map_get(&indexes, group.number);
        if (index && groups.items)
            profile_weight_add(&groups.items[index - 1].weight, group.weight);
        else
            require_memory(VECTOR_PUSH(&groups, group) &&
                           map_put(&indexes, group.number, groups.count));
    }
    map_release(&indexes);
    if (groups.count)
        qsort(groups.items, groups.count, sizeof *groups.items, stack_group_compare);
    return groups;
}

bool profile_summary_is_large(const profile_summary *summary, profile_weight part)
{
    return part.nanoseconds && part.nanoseconds >= summary->tree->total.nanoseconds / LARGE_PART;
}

/* Code that has no name is one function for each file. The vDSO has no path, and no package. */
static void warn_if_unnamed(profile_summary *summary, const hot_spot *spot)
{
    const call_tree *tree = summary->tree;
    const char *module = call_tree_text(tree, tree->functions.items[spot->function].module);
    if (spot->kinds != 1U << FRAME_UNKNOWN || *module != '/' ||
        !profile_summary_is_large(summary, spot->own))
        return;
    char *warning;
    require_memory(asprintf(&warning,
                            "%.1f%% of the time is in code of %s that has no names; install its "
                            "debug package, or give --debug-file-directory or DEBUGINFOD_URLS",
                            100.0 * (double)spot->own.nanoseconds / (double)tree->total.nanoseconds,
                            module) >= 0 &&
                   VECTOR_PUSH(&summary->warnings, warning));
}

static void gather_warnings(profile_summary *summary)
{
    for (size_t at = 0; at < summary->result->warnings.count; at++) {
        text escaped = {0};
        require_memory(escape_append(&escaped, summary->result->warnings.items[at]) &&
                       VECTOR_PUSH(&summary->warnings, escaped.items));
    }
    for (size_t at = 0; at < summary->functions.count; at++)
        warn_if_unnamed(summary, &summary->functions.items[at]);
}

const char *profile_summary_why_empty(const profile_summary *summary)
{
    if (summary->tree->total.nanoseconds || summary->tree->total.samples)
        return NULL;
    bool has_ticked = summary->result->elapsed && summary->result->rate > 0;
    return has_ticked && !summary->request->is_wall
               ? "No sample found it on a CPU. If it is slow while it waits, try --wall."
               : "It ended before the first sample.";
}

profile_summary profile_summary_of(const sampler_request *request, const sampler_result *result,
                                   const call_tree *tree)
{
    profile_summary summary = {request, result, tree, .threads = group_stacks(tree, false),
                               .stops = group_stacks(tree, true)};
    require_memory(hot_spots_of_functions(&summary.functions, tree, COUNT_ALL_FRAMES) &&
                   hot_spots_of_lines(&summary.lines, tree, COUNT_ALL_FRAMES));
    gather_warnings(&summary);
    return summary;
}

void profile_summary_release(profile_summary *summary)
{
    free(summary->functions.items);
    free(summary->lines.items);
    free(summary->threads.items);
    free(summary->stops.items);
    for (size_t at = 0; at < summary->warnings.count; at++)
        free(summary->warnings.items[at]);
    free((void *)summary->warnings.items);
}
