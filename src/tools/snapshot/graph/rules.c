#include "tools/snapshot/graph/rules.h"

bool rules_find_page(rules *rules, const graph *graph, edge_test *opens_page)
{
    uint32_t *pending, count = 0;
    if (!COLUMN_CREATE(pending, graph->node_count))
        return false;
    uint64_t *page = rules->page;
    FOR_EACH_EDGE (edge, graph, graph->root)
        if (opens_page(graph, edge) && !bits_have(page, graph->targets[edge]))
            bits_add(page, pending[count++] = graph->targets[edge]);
    for (size_t at = 0; at < count; at++) {
        graph_prefetch_queue(graph, pending, at, count);
        uint32_t node = pending[at];
        FOR_EACH_EDGE (edge, graph, node)
            if (!bits_have(page, graph->targets[edge]) && edge_kind_of(graph, edge) != EDGE_WEAK)
                bits_add(page, pending[count++] = graph->targets[edge]);
    }
    COLUMN_RELEASE(pending, graph->node_count);
    return true;
}

void rules_release(rules *rules, const graph *graph)
{
    pairs_release(&rules->pairs, graph);
    COLUMN_RELEASE(rules->page, bits_rows(graph->node_count));
}
