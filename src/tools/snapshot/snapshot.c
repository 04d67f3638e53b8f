/* The public interface. */
#include "tools/snapshot/snapshot.h"

#include "base/status.h"

#include <string.h>

/* Copies as much of `value` as the caller's struct has room for, and keeps its size. */
#define GIVE(given, value, last_field)                                                             \
    give(given, &(value), sizeof(value), SIZE_THROUGH(__typeof__(value), last_field))

static bool give(void *given, const void *value, size_t size, size_t first_size)
{
    size_t room = given ? *(const size_t *)given : 0;
    if (room < first_size)
        return false;
    room = room < size ? room : size;
    *(size_t *)memcpy(given, value, room) = room;
    return true;
}

jitlamp_status jitlamp_snapshot_open(const char *path, const jitlamp_snapshot_options *options,
                                     jitlamp_snapshot **snapshot, jitlamp_error *error)
{
    if (!path || !snapshot)
        return FAIL(error, JITLAMP_ERROR_INVALID, "the %s is NULL", path ? "result" : "path");
    jitlamp_snapshot_options copy = {0};
    jitlamp_status status =
        options
            ? status_copy_sized(&copy, sizeof copy, SIZE_THROUGH(jitlamp_snapshot_options, threads),
                                options, "jitlamp_snapshot_options", error)
            : JITLAMP_OK;
    status = status ? status : status_check_flags(copy.flags, JITLAMP_SNAPSHOT_SUMMARY_ONLY, error);
    return status ? status : snapshot_open(path, &copy, NULL, snapshot, error);
}

bool jitlamp_snapshot_get_totals(const jitlamp_snapshot *snapshot, jitlamp_snapshot_totals *totals)
{
    jitlamp_snapshot_totals value = {.node_count = snapshot->graph.node_count,
                                     .edge_count = snapshot->graph.edge_count,
                                     .class_count = snapshot->classes.ranking.count,
                                     .total_size = snapshot_total_size(snapshot),
                                     .root = snapshot->graph.root};
    return GIVE(totals, value, root);
}

bool jitlamp_snapshot_get_class(const jitlamp_snapshot *snapshot, uint64_t index,
                                jitlamp_snapshot_class *row)
{
    const classes *classes = &snapshot->classes;
    if (index >= classes->ranking.count)
        return false;
    const class_row *own = &classes->rows.items[classes->ranking.items[index]];
    jitlamp_snapshot_class value = {.name = class_name(classes, classes->ranking.items[index]),
                                    .count = own->count,
                                    .shallow_size = own->shallow_size,
                                    .retained_size = own->retained_size,
                                    .distance = own->distance};
    return GIVE(row, value, distance);
}

static bool has_node(const snapshot *snapshot, uint64_t index)
{
    return snapshot->tree.preorders && index < snapshot->graph.node_count;
}

bool jitlamp_snapshot_get_node(const jitlamp_snapshot *snapshot, uint64_t index,
                               jitlamp_snapshot_node *node)
{
    if (!has_node(snapshot, index))
        return false;
    const graph *graph = &snapshot->graph;
    const tree *tree = &snapshot->tree;
    uint32_t own = (uint32_t)index;
    jitlamp_snapshot_node value = {
        .name = node_name(graph, own),
        .class_name = snapshot_class_name(snapshot, own),
        .id = wide_get(&graph->ids, own),
        .shallow_size = snapshot_shallow(snapshot, own),
        .retained_size = snapshot_retained(snapshot, own),
        .dominator = tree_node(tree, tree_above(tree, tree->preorders[own])),
        .edge_count = graph->first_edge[own + 1] - graph->first_edge[own],
        .distance = snapshot_distance(snapshot, own)};
    return GIVE(node, value, distance);
}

bool jitlamp_snapshot_get_edge(const jitlamp_snapshot *snapshot, uint64_t node, uint64_t index,
                               jitlamp_snapshot_edge *edge)
{
    const graph *graph = &snapshot->graph;
    if (!has_node(snapshot, node) || index >= graph->first_edge[node + 1] - graph->first_edge[node])
        return false;
    uint32_t own = graph->first_edge[node] + (uint32_t)index;
    jitlamp_snapshot_edge value = {.name = edge_name(graph, own),
                                   .index = edge_has_index(graph, own) ? edge_label(graph, own) : 0,
                                   .target = graph->targets[own],
                                   .is_weak = edge_kind_of(graph, own) == EDGE_WEAK};
    return GIVE(edge, value, is_weak);
}
