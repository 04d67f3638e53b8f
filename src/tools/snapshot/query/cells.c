#include "tools/snapshot/query/cells.h"

enum {
    LARGE_SHARE = 100, /* one part in so many of the heap */
    VISIBLE_SHARE = 5000,
    /* A few objects of one class inside one another are seldom a list, so each keeps its name. */
    NAMED_LINKS = 2
};

static bool is_large(const snapshot *snapshot, uint32_t preorder)
{
    return tree_retained(&snapshot->tree, preorder) > snapshot->graph.size / LARGE_SHARE;
}

static bool has_class_of(const snapshot *snapshot, uint32_t preorder, const cell *above)
{
    uint32_t node = tree_node(&snapshot->tree, preorder);
    return above->depth &&
           class_of(&snapshot->classes, node) == class_of(&snapshot->classes, above->node) &&
           node_kind_of(&snapshot->graph, node) != NODE_SYNTHETIC;
}

/* Like a list's next item, it has its dominator's class and nearly all that that retains. */
static bool is_link(const snapshot *snapshot, uint32_t preorder, const cell *above)
{
    const tree *tree = &snapshot->tree;
    return has_class_of(snapshot, preorder, above) &&
           tree_retained(tree, preorder) / 9 >=
               tree_retained(tree, tree_above(tree, preorder)) / 10;
}

/* A large cell takes in small objects only if it is a chain, whose far end they are. */
static bool is_nested(const snapshot *snapshot, uint32_t preorder, const cell *above)
{
    if (is_large(snapshot, preorder))
        return above->links == NAMED_LINKS && is_link(snapshot, preorder, above);
    return (!above->is_large || above->nested_count) && has_class_of(snapshot, preorder, above);
}

/* It has given its size to its owner. */
static bool is_storage(const snapshot *snapshot, uint32_t preorder)
{
    return snapshot->graph.node_traits[tree_node(&snapshot->tree, preorder)] & NODE_OWNABLE &&
           !tree_shallow(&snapshot->tree, preorder);
}

/* Counts a node in a child of `parent`, and returns that. NO_NODE without memory. */
static uint32_t add_to_child(cell_list *cells, map *known, const snapshot *snapshot,
                             uint32_t parent, uint32_t preorder)
{
    const cell *above = &cells->items[parent];
    cell added = {.parent = parent,
                  .depth = above->depth + 1,
                  .node = tree_node(&snapshot->tree, preorder),
                  .links = is_link(snapshot, preorder, above) ? above->links + 1 : 0,
                  .is_large = is_large(snapshot, preorder)};
    uint64_t key = (uint64_t)parent << 32 | class_of(&snapshot->classes, added.node);
    uint32_t found = added.is_large ? 0 : (uint32_t)map_get(known, key);
    if (!found) {
        found = (uint32_t)cells->count;
        if (!VECTOR_PUSH(cells, added) || (!added.is_large && !map_put(known, key, found)))
            return NO_NODE;
    }
    cells->items[found].count++;
    cells->items[found].retained_size += tree_retained(&snapshot->tree, preorder);
    return found;
}

/* The cell of the node at `preorder`, whose dominator is in `parent`. NO_NODE without memory. */
static uint32_t cell_for(cell_list *cells, map *known, const snapshot *snapshot, uint32_t parent,
                         uint32_t preorder)
{
    cell *above = &cells->items[parent];
    if (is_storage(snapshot, preorder))
        return parent;
    if (is_nested(snapshot, preorder, above))
        above->nested_count++;
    else if (above->depth == CELLS_DEEPEST)
        above->is_cut = true;
    else
        return add_to_child(cells, known, snapshot, parent, preorder);
    return parent;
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
    cell root = {.node = tree_node(tree, 0), .count = 1, .retained_size = tree_retained(tree, 0)};
    bool has_memory = COLUMN_CREATE(by_preorder, tree->count) && VECTOR_PUSH(cells, root);
    for (uint32_t preorder = 1; preorder < tree->count && has_memory; preorder++) {
        by_preorder[preorder] =
            cell_for(cells, &known, snapshot, by_preorder[tree_above(tree, preorder)], preorder);
        has_memory = by_preorder[preorder] != NO_NODE;
    }
    if (has_memory)
        drop_small(cells, by_preorder);
    COLUMN_RELEASE(by_preorder, tree->count);
    map_release(&known);
    return has_memory;
}
