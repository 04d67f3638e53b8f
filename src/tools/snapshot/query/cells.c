#include "tools/snapshot/query/cells.h"

enum {
    DEEPEST = 24,
    LARGE_SHARE = 100, /* one part in so many of the heap */
    VISIBLE_SHARE = 5000
};

/* The cell of the node at `preorder`, whose dominator is in `parent`. NO_NODE without memory. */
static uint32_t cell_for(cell_list *cells, map *known, const snapshot *snapshot, uint32_t parent,
                         uint32_t preorder)
{
    const tree *tree = &snapshot->tree;
    const uint32_t *classes = snapshot->classes.of_nodes;
    uint32_t node = tree->nodes[preorder];
    cell *above = &cells->items[parent];
    bool is_large = tree_retained(tree, preorder) > snapshot->graph.size / LARGE_SHARE;
    /* A list's next item, or storage that has given its size to its owner. */
    bool is_link = parent && classes[node] == classes[above->node] &&
                   (!is_large || tree_retained(tree, preorder) / 9 >=
                                     tree_retained(tree, tree->above[preorder]) / 10) &&
                   node_kind_of(&snapshot->graph, node) != NODE_SYNTHETIC;
    bool is_storage =
        snapshot->graph.node_traits[node] & NODE_OWNABLE && !tree_shallow(tree, preorder);
    above->count += is_link && !is_storage;
    if (is_link || is_storage || above->depth == DEEPEST)
        return parent;
    uint64_t key = (uint64_t)parent << 32 | classes[node];
    uint32_t found = is_large ? 0 : (uint32_t)map_get(known, key);
    if (!found) {
        found = (uint32_t)cells->count;
        cell added = {parent, above->depth + 1, node, 0, 0};
        if (!VECTOR_PUSH(cells, added) || (!is_large && !map_put(known, key, found)))
            return NO_NODE;
    }
    cells->items[found].count++;
    cells->items[found].retained_size += tree_retained(tree, preorder);
    return found;
}

/* `numbers` has room for a number for each cell. */
static void drop_small(cell_list *cells, uint32_t *numbers)
{
    uint64_t least = cells->items[0].retained_size / VISIBLE_SHARE;
    uint32_t kept = 1;
    numbers[0] = 0;
    for (size_t at = 1; at < cells->count; at++) {
        cell cell = cells->items[at];
        if (cell.retained_size <= least)
            continue;
        cell.parent = numbers[cell.parent];
        numbers[at] = kept;
        cells->items[kept++] = cell;
    }
    cells->count = kept;
}

bool cells_find(cell_list *cells, const snapshot *snapshot)
{
    const tree *tree = &snapshot->tree;
    uint32_t *by_preorder = NULL;
    map known = {0};
    bool has_memory = COLUMN_CREATE(by_preorder, tree->count) &&
                      VECTOR_PUSH(cells, (cell){0, 0, tree->nodes[0], 1, tree_retained(tree, 0)});
    for (uint32_t preorder = 1; preorder < tree->count && has_memory; preorder++) {
        by_preorder[preorder] =
            cell_for(cells, &known, snapshot, by_preorder[tree->above[preorder]], preorder);
        has_memory = by_preorder[preorder] != NO_NODE;
    }
    if (has_memory)
        drop_small(cells, by_preorder);
    COLUMN_RELEASE(by_preorder, tree->count);
    map_release(&known);
    return has_memory;
}
