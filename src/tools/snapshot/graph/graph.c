#include "tools/snapshot/graph/graph.h"

enum {
    LARGE_LEVEL_SHARE = 256 /* one part in so many of the nodes, which pays for a scan of the set */
};

void graph_sort_level(const graph *graph, uint32_t *nodes, size_t count, uint64_t *scratch)
{
    if (count <= graph->node_count / LARGE_LEVEL_SHARE)
        return;
    for (size_t at = 0; at < count; at++)
        bits_add(scratch, nodes[at]);
    for (size_t row = 0, at = 0; at < count; scratch[row++] = 0)
        for (uint64_t bits = scratch[row]; bits; bits &= bits - 1)
            nodes[at++] = (uint32_t)(row * 64 + (size_t)__builtin_ctzll(bits));
}

uint32_t graph_source_of(const graph *graph, uint32_t edge)
{
    uint32_t low = 0, high = graph->node_count;
    while (high - low > 1) {
        uint32_t middle = low + (high - low) / 2;
        *(graph->first_edge[middle] <= edge ? &low : &high) = middle;
    }
    return low;
}

bool graph_create_nodes(graph *graph)
{
    size_t count = graph->node_count;
    return COLUMN_CREATE(graph->node_traits, count) && COLUMN_CREATE(graph->node_types, count) &&
           wide_create(&graph->node_names, count, false) &&
           COLUMN_CREATE(graph->detachedness, count) && wide_create(&graph->ids, count, true) &&
           wide_create(&graph->sizes, count, true) && COLUMN_CREATE(graph->first_edge, count) &&
           COLUMN_CREATE(graph->locations, count);
}

bool graph_create_edges(graph *graph, uint32_t room)
{
    size_t count = graph->edge_room = room;
    return COLUMN_CREATE(graph->edge_traits, count) &&
           wide_create(&graph->edge_names, count, false) && COLUMN_CREATE(graph->targets, count);
}

bool graph_pack_names(graph *graph)
{
    return wide_pack(&graph->node_names, graph->node_count) &&
           wide_pack(&graph->ids, graph->node_count) &&
           wide_pack(&graph->edge_names, graph->edge_room);
}

void graph_release_names(graph *graph)
{
    string_table_release(&graph->strings);
    wide_release(&graph->node_names, graph->node_count);
    wide_release(&graph->edge_names, graph->edge_room);
    COLUMN_RELEASE(graph->locations, graph->node_count);
    wide_release(&graph->ids, graph->node_count);
}

void graph_release_edges(graph *graph)
{
    COLUMN_RELEASE(graph->first_edge, graph->node_count);
    COLUMN_RELEASE(graph->edge_traits, graph->edge_room);
    COLUMN_RELEASE(graph->targets, graph->edge_room);
}

void graph_release_columns(graph *graph)
{
    graph_release_names(graph);
    graph_release_edges(graph);
    COLUMN_RELEASE(graph->node_traits, graph->node_count);
    COLUMN_RELEASE(graph->node_types, graph->node_count);
    COLUMN_RELEASE(graph->detachedness, graph->node_count);
    wide_release(&graph->sizes, graph->node_count);
}

void graph_release_all(graph *graph)
{
    graph_release_columns(graph);
    scripts_release(&graph->scripts);
    string_table_release(&graph->types.names);
    free(graph->types.kinds.items);
    free(graph->origin.note.items);
}
