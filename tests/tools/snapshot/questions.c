#include "questions.h"

#include "tools/snapshot/query/authors.h"
#include "tools/snapshot/query/cells.h"
#include "tools/snapshot/query/diff.h"
#include "tools/snapshot/query/holders.h"
#include "tools/snapshot/query/shrink.h"
#include "tools/snapshot/query/suspects.h"

static void insist(bool holds)
{
    if (!holds)
        abort();
}

static void check_holders(const snapshot *snapshot, const suspect *suspect)
{
    uint32_t example = suspect->commonest.example, contents = holder_contents(snapshot, example);
    insist(suspect->other_edge == NO_EDGE ||
           snapshot->graph.targets[suspect->other_edge] == example);
    insist(contents == NO_NODE ||
           snapshot_retained(snapshot, contents) <= snapshot_retained(snapshot, example));
    insist(suspect->cut.count && suspect->cut.freed_size <= suspect->retained_size);
    insist(authors_runtime_steps(snapshot, &suspect->path, suspect->cut.holders) <
           suspect->path.count);
    uint32_t source = authors_source_of(snapshot, example);
    insist(source == NO_NODE ||
           snapshot_retained(snapshot, source) <= snapshot_retained(snapshot, example));
}

static bool ask_paths(const routes *routes)
{
    const graph *graph = &routes->snapshot->graph;
    suspect_list suspects = {0};
    path_groups groups = {0};
    path path = {0};
    bool has_memory = suspects_find(&suspects, routes) &&
                      path_groups_of_references(&groups, routes, graph->node_count - 1);
    for (size_t at = 0; at < suspects.list.count + groups.list.count && has_memory; at++) {
        const path_group *group = at < suspects.list.count
                                      ? &suspects.list.items[at].commonest
                                      : &groups.list.items[at - suspects.list.count];
        has_memory = path_of_group(&path, routes, group);
        insist(!has_memory ||
               (path.count && graph->targets[path.items[path.count - 1].edge] == group->example));
    }
    for (size_t at = 0; at < suspects.list.count && has_memory; at++)
        check_holders(routes->snapshot, &suspects.list.items[at]);
    free(path.items);
    path_groups_release(&groups);
    suspects_release(&suspects);
    return has_memory;
}

static bool ask_diff(const snapshot *snapshot, diff_method method)
{
    diff diff = {.snapshots = {snapshot, snapshot}, .count = 2, .method = method};
    bool has_memory = diff_compare(&diff);
    insist(!has_memory || (!diff.rows.count && !diff.groups.list.count));
    diff_release(&diff);
    return has_memory;
}

static bool ask_sizes(const snapshot *snapshot)
{
    draft draft = {0};
    cell_list cells = {0};
    size_t kept;
    bool has_memory = cells_find(&cells, snapshot) && shrink_into(&draft, snapshot, 3, &kept);
    uint64_t size = 0;
    for (size_t at = 0; at < draft.nodes.count; at++)
        size += draft.nodes.items[at].size;
    insist(!has_memory || (size == snapshot->graph.size && cells.items[0].retained_size == size));
    draft_release(&draft);
    free(cells.items);
    return has_memory;
}

bool questions_ask(const jitlamp_snapshot *snapshot)
{
    routes routes;
    bool has_memory = routes_find(&routes, snapshot) && ask_paths(&routes);
    routes_release(&routes);
    return has_memory && ask_diff(snapshot, DIFF_BY_ID) && ask_diff(snapshot, DIFF_BY_WISH) &&
           ask_sizes(snapshot);
}
