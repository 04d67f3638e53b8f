#include "tools/snapshot/tree.h"

static uint32_t *take(uint32_t **column)
{
    uint32_t *taken = *column;
    *column = NULL;
    return taken;
}

/* Fills in `preorders`, by number. Each node takes the last free stretch of its dominator's, so the
 * stretches are measured first. `ends` is by number too, and both start as scratch. */
static void lay_out(uint32_t count, const uint32_t *dominators, uint32_t *preorders, uint32_t *ends)
{
    for (uint32_t number = 1; number <= count; number++)
        ends[number] = 1;
    for (uint32_t number = count; number > 1; number--) {
        preorders[number] = ends[dominators[number]];
        ends[dominators[number]] += ends[number];
    }
    /* So far an index is 1 more than the length of the later siblings' stretches. */
    preorders[1] = 0;
    for (uint32_t number = 2; number <= count; number++) {
        uint32_t length = ends[number];
        ends[number] = ends[dominators[number]] - (preorders[number] - 1);
        preorders[number] = ends[number] - length;
    }
}

/* A store to a row that is not in the cache holds up less than a load, so the sizes are
 * scattered first. */
static void add_up(const tree *tree, wide_column sizes)
{
    wide_column sums = tree->sums;
    uint32_t count = tree->count;
    for (uint32_t node = 0; node < count; node++)
        wide_set(&sums, tree->preorders[node], wide_get(&sizes, node));
    uint64_t sum = 0;
    for (uint32_t preorder = 0; preorder < count; preorder++) {
        uint64_t size = wide_get(&sums, preorder);
        wide_set(&sums, preorder, sum);
        sum += size;
    }
    wide_set(&sums, count, sum);
}

bool tree_build(tree *tree, dominators *solved, const graph *graph)
{
    uint32_t count = tree->count = solved->count;
    tree->reached = solved->reached;
    uint32_t *preorders = solved->semi, *ends = solved->links;
    lay_out(count, solved->parents, preorders, ends);

    tree->ends.low = take(&solved->labels);
    for (uint32_t number = 1; number <= count; number++)
        tree->ends.low[preorders[number]] = ends[number];
    tree->above.low = take(&solved->links);
    for (uint32_t number = 1; number <= count; number++)
        tree->above.low[preorders[number]] = preorders[solved->parents[number]];
    tree->nodes.low = take(&solved->parents);
    tree->preorders = take(&solved->numbers);
    for (uint32_t node = 0; node < count; node++) {
        tree->preorders[node] = preorders[tree->preorders[node]];
        tree->nodes.low[tree->preorders[node]] = node;
    }

    tree->sums.low = take(&solved->semi);
    if (graph->size > UINT32_MAX && !COLUMN_CREATE(tree->sums.high, count))
        return false;
    add_up(tree, graph->sizes);
    return true;
}

bool tree_pack(tree *tree)
{
    return wide_pack(&tree->ends, tree->count) && wide_pack(&tree->above, tree->count) &&
           wide_pack(&tree->nodes, tree->count) && wide_pack(&tree->sums, tree->count);
}

void tree_release(tree *tree)
{
    COLUMN_RELEASE(tree->preorders, tree->count);
    wide_release(&tree->nodes, tree->count);
    wide_release(&tree->ends, tree->count);
    wide_release(&tree->above, tree->count);
    wide_release(&tree->sums, tree->count);
}
