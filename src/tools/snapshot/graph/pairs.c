#include "tools/snapshot/graph/pairs.h"

bool pairs_add(pairs *pairs, uint32_t edge)
{
    return VECTOR_PUSH(&pairs->edges, (paired_edge){.edge = edge});
}

bool pairs_index(pairs *pairs, const graph *graph)
{
    if (!COLUMN_CREATE(pairs->starts, bits_rows(graph->edge_count)))
        return false;
    for (size_t at = pairs->edges.count; at--;)
        pairs->starts[bits_rows(pairs->edges.items[at].edge)] = (uint32_t)at;
    return true;
}

uint32_t pairs_of(const pairs *pairs, uint32_t edge)
{
    const paired_edge *found = &pairs->edges.items[pairs->starts[bits_rows(edge)]];
    while (found->edge != edge)
        found++;
    return found->pair;
}

void pairs_release(pairs *pairs, const graph *graph)
{
    free(pairs->edges.items);
    COLUMN_RELEASE(pairs->starts, bits_rows(graph->edge_count));
}
