/* The order of the stages. Each step runs two of them side by side, which write different columns.
 */
#include "base/status.h"
#include "tools/snapshot/distances.h"
#include "tools/snapshot/families.h"
#include "tools/snapshot/load.h"
#include "tools/snapshot/owners.h"
#include "tools/snapshot/snapshot.h"
#include "tools/system/workers.h"

#include <stdatomic.h>

typedef struct analysis {
    snapshot *snapshot;
    const format *format;
    const interfaces *borrowed;
    bool is_summary;
    bool keeps_edges; /* and so packs what is final */
    unsigned workers;
    dominators dominators;
    atomic_int edge_readers;
    bool (*stages[2])(struct analysis *analysis); /* false when memory has run out */
} analysis;

static bool find_classes(analysis *analysis)
{
    snapshot *snapshot = analysis->snapshot;
    return classes_assign(&snapshot->classes, &snapshot->graph, analysis->borrowed) &&
           families_join(&snapshot->classes, &snapshot->graph);
}

static bool find_page(analysis *analysis)
{
    snapshot *snapshot = analysis->snapshot;
    snapshot->rules.has_page = analysis->format->find_page;
    return !snapshot->rules.has_page ||
           analysis->format->find_page(&snapshot->rules, &snapshot->graph);
}

static bool pack(const analysis *analysis, wide_column *column)
{
    return !analysis->keeps_edges || wide_pack(column, analysis->snapshot->graph.node_count);
}

static bool pack_names(analysis *analysis)
{
    return !analysis->keeps_edges || graph_pack_names(&analysis->snapshot->graph);
}

static bool pack_classes_and_sort_locations(analysis *analysis)
{
    graph *graph = &analysis->snapshot->graph;
    bool is_packed = pack(analysis, &analysis->snapshot->classes.of_nodes);
    locations_sort(graph->locations, graph->location_count);
    return is_packed;
}

static void finish_with_edges(analysis *analysis)
{
    if (atomic_fetch_sub(&analysis->edge_readers, 1) == 1 && !analysis->keeps_edges)
        graph_release_edges(&analysis->snapshot->graph);
}

static bool find_dominators(analysis *analysis)
{
    snapshot *snapshot = analysis->snapshot;
    if (!dominators_search(&analysis->dominators, &snapshot->graph, &snapshot->rules))
        return false;
    finish_with_edges(analysis);
    return dominators_solve(&analysis->dominators);
}

static inline void note_distance(snapshot *snapshot, uint32_t node, int64_t distance)
{
    classes_note_distance(&snapshot->classes, &snapshot->graph, node, distance);
    if (snapshot->distances.low)
        snapshot->distances.low[node] = (uint32_t)(distance - JITLAMP_DISTANCE_NONE);
}

static void note_level(void *context, const uint32_t *nodes, size_t count, int64_t distance)
{
    snapshot *snapshot = context;
    for (size_t at = 0; at < count; at++)
        if (nodes[at] != snapshot->graph.root)
            note_distance(snapshot, nodes[at], distance);
}

static bool find_sizes_and_distances(analysis *analysis)
{
    snapshot *snapshot = analysis->snapshot;
    graph *graph = &snapshot->graph;
    if (!owners_move_sizes(graph, &snapshot->rules) || !pack(analysis, &graph->sizes) ||
        (!analysis->is_summary && !wide_create(&snapshot->distances, graph->node_count, false)))
        return false;
    note_distance(snapshot, graph->root, distance_of_root(&snapshot->rules));
    if (!distances_walk_levels(graph, &snapshot->rules, note_level, snapshot))
        return false;
    finish_with_edges(analysis);
    return pack(analysis, &snapshot->distances);
}

static jitlamp_status run_stage(void *context, unsigned worker, size_t task, jitlamp_error *error)
{
    (void)worker;
    analysis *analysis = context;
    return analysis->stages[task](analysis) ? JITLAMP_OK : FAIL_NO_MEMORY(error);
}

static bool run_both(analysis *analysis, bool (*first)(struct analysis *),
                     bool (*second)(struct analysis *))
{
    analysis->stages[0] = first;
    analysis->stages[1] = second;
    return !workers_run(analysis->workers, 2, run_stage, analysis, NULL);
}

static bool analyse(analysis *analysis)
{
    snapshot *snapshot = analysis->snapshot;
    graph *graph = &snapshot->graph;
    if (!run_both(analysis, find_page, find_classes))
        return false;
    if (analysis->is_summary)
        graph_release_names(graph);
    else if (!run_both(analysis, pack_names, pack_classes_and_sort_locations))
        return false;
    if (!analysis->keeps_edges)
        wide_release(&graph->edge_names, graph->edge_room);
    if (!run_both(analysis, find_sizes_and_distances, find_dominators) ||
        !tree_build(&snapshot->tree, &analysis->dominators, graph) ||
        !classes_measure(&snapshot->classes, &snapshot->graph, &snapshot->tree))
        return false;
    wide_release(&graph->sizes, graph->node_count);
    if (!analysis->is_summary)
        return !analysis->keeps_edges || tree_pack(&snapshot->tree);
    graph_release_columns(graph);
    tree_release(&snapshot->tree);
    wide_release(&snapshot->classes.of_nodes, graph->node_count);
    return true;
}

jitlamp_status snapshot_open(const char *path, const jitlamp_snapshot_options *options,
                             const interfaces *borrowed, snapshot **opened, jitlamp_error *error)
{
    analysis analysis = {
        .snapshot = calloc(1, sizeof(snapshot)),
        .borrowed = borrowed,
        .is_summary = options->flags & JITLAMP_SNAPSHOT_SUMMARY_ONLY,
        .keeps_edges = !(options->flags & (JITLAMP_SNAPSHOT_SUMMARY_ONLY | SNAPSHOT_WITHOUT_EDGES)),
        .workers = workers_for(options->threads),
        .edge_readers = 2};
    if (!analysis.snapshot)
        return FAIL_NO_MEMORY(error);
    jitlamp_status status = format_load(path, options, &analysis.snapshot->graph,
                                        &analysis.snapshot->rules, &analysis.format, error);
    if (!status && !analyse(&analysis))
        status = FAIL_NO_MEMORY(error);
    dominators_release(&analysis.dominators);
    if (status)
        jitlamp_snapshot_close(analysis.snapshot);
    else
        *opened = analysis.snapshot;
    return status;
}

void jitlamp_snapshot_close(jitlamp_snapshot *snapshot)
{
    if (!snapshot)
        return;
    wide_release(&snapshot->distances, snapshot->graph.node_count);
    tree_release(&snapshot->tree);
    classes_release(&snapshot->classes, &snapshot->graph);
    rules_release(&snapshot->rules, &snapshot->graph);
    graph_release_all(&snapshot->graph);
    free(snapshot);
}
