#include "tools/snapshot/graph/rules.h"

void rules_release(rules *rules, const graph *graph)
{
    pairs_release(&rules->pairs, graph);
    COLUMN_RELEASE(rules->page, bits_rows(graph->node_count));
}
