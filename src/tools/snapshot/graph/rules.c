#include "tools/snapshot/graph/rules.h"

static void spread_page(uint64_t *page, const graph *graph, uint32_t *pending, size_t count,
                        uint64_t *scratch)
{
    for (size_t at = 0, level_end = 0; at < count; at++) {
        if (at == level_end) {
            graph_sort_level(graph, pending + at, count - at, scratch);
            level_end = count;
        }
        graph_prefetch_queue(graph, pending, at, count);
        uint32_t node = pending[at];
        FOR_EACH_EDGE (edge, graph, node)
            if (!bits_have(page, graph->targets[edge]) && edge_kind_of(graph, edge) != EDGE_WEAK)
                bits_add(page, pending[count++] = graph->targets[edge]);
    }
}

bool rules_find_page(rules *rules, const graph *graph, edge_test *opens_page)
{
    uint32_t *pending = NULL, count = 0;
    uint64_t *scratch = NULL;
    bool has_memory = COLUMN_CREATE(pending, graph->node_count) &&
                      COLUMN_CREATE(scratch, bits_rows(graph->node_count));
    if (has_memory) {
        FOR_EACH_EDGE (edge, graph, graph->root)
            if (opens_page(graph, edge) && !bits_have(rules->page, graph->targets[edge]))
                bits_add(rules->page, pending[count++] = graph->targets[edge]);
        spread_page(rules->page, graph, pending, count, scratch);
    }
    COLUMN_RELEASE(pending, graph->node_count);
    COLUMN_RELEASE(scratch, bits_rows(graph->node_count));
    return has_memory;
}

void rules_release(rules *rules, const graph *graph)
{
    pairs_release(&rules->pairs, graph);
    COLUMN_RELEASE(rules->page, bits_rows(graph->node_count));
}
