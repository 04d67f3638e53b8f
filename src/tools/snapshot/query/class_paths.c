#include "tools/snapshot/query/class_paths.h"

enum {
    LEADING_CLASSES = 1000, /* the others get one path each */
    /* The steps that all paths together may have. One path may be as long as the heap is large. */
    STEPS_PER_NODE = 8,
    SPARE_STEPS = 10000
};

/* `ranks` has 1 more than a class's index in the list, or 0. As in the summary, objects of no size
 * are left out. */
static bool group_members(path_groups *groups, const routes *routes, const uint32_t *ranks)
{
    const snapshot *snapshot = routes->snapshot;
    const tree *tree = &snapshot->tree;
    for (uint32_t preorder = 0; preorder < tree->count; preorder++)
        if (ranks[class_of(&snapshot->classes, tree_node(tree, preorder))] &&
            tree_shallow(tree, preorder) && !path_groups_add(groups, routes, preorder))
            return false;
    return path_groups_sort(groups);
}

static uint64_t steps_to(const snapshot *snapshot, uint32_t node)
{
    int64_t distance = snapshot_distance(snapshot, node);
    return distance < 0 ? 0 : (uint64_t)distance % JITLAMP_DISTANCE_SYSTEM;
}

static void keep_largest(class_paths_list *list, const snapshot *snapshot,
                         const path_groups *groups, const uint32_t *ranks)
{
    uint64_t steps_left = (uint64_t)snapshot->graph.node_count * STEPS_PER_NODE + SPARE_STEPS;
    for (size_t at = 0; at < groups->list.count; at++) {
        const path_group *group = &groups->list.items[at];
        uint32_t rank = ranks[class_of(&snapshot->classes, group->example)];
        class_paths *paths = &list->items[rank - 1];
        uint64_t steps = steps_to(snapshot, group->example);
        if (paths->count < (rank <= LEADING_CLASSES ? PATHS_PER_CLASS : 1) && steps <= steps_left) {
            paths->groups[paths->count++] = *group;
            steps_left -= steps;
        }
    }
}

bool class_paths_find(class_paths_list *list, const routes *routes)
{
    const classes *classes = &routes->snapshot->classes;
    uint32_t *ranks = NULL;
    path_groups groups = {0};
    bool has_memory = COLUMN_CREATE(ranks, classes->rows.count);
    for (uint32_t at = 0; at < classes->ranking.count && has_memory; at++) {
        ranks[classes->ranking.items[at]] = at + 1;
        has_memory = VECTOR_PUSH(list, (class_paths){0});
    }
    has_memory = has_memory && group_members(&groups, routes, ranks);
    if (has_memory && list->count)
        keep_largest(list, routes->snapshot, &groups, ranks);
    path_groups_release(&groups);
    COLUMN_RELEASE(ranks, classes->rows.count);
    return has_memory;
}
