#include "cli/profile/summary.h"

#include "cli/messages.h"

static int compare_groups(const void *left, const void *right)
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
        qsort(groups.items, groups.count, sizeof *groups.items, compare_groups);
    return groups;
}

profile_summary profile_summary_of(const sampler_request *request, const sampler_result *result,
                                   const call_tree *tree)
{
    profile_summary summary = {request, result, tree, .threads = group_stacks(tree, false),
                               .stops = group_stacks(tree, true)};
    require_memory(hot_spots_of_functions(&summary.functions, tree) &&
                   hot_spots_of_lines(&summary.lines, tree));
    return summary;
}

void profile_summary_release(profile_summary *summary)
{
    free(summary->functions.items);
    free(summary->lines.items);
    free(summary->threads.items);
    free(summary->stops.items);
}
