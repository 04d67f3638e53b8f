#include "tools/snapshot/query/top.h"

#include "tools/snapshot/query/largest.h"

/* Synthetic nodes are the runtime's lists of roots, and not objects. */
bool top_objects(top_rows *rows, const snapshot *snapshot, const uint64_t *among, size_t count)
{
    const tree *tree = &snapshot->tree;
    largest largest = {.wanted = count};
    bool has_memory = true;
    for (uint32_t preorder = 1; preorder < tree->count && has_memory;
         preorder = largest_next(&largest, tree, preorder + 1)) {
        uint32_t node = tree_node(tree, preorder);
        if (among ? bits_have(among, node) : node_kind_of(&snapshot->graph, node) != NODE_SYNTHETIC)
            has_memory = largest_offer(&largest, tree, preorder);
    }
    has_memory = has_memory && largest_finish(&largest);
    for (size_t at = 0; at < largest.list.count && has_memory; at++)
        has_memory =
            VECTOR_PUSH(rows, (top_row){.preorder = (uint32_t)largest.list.items[at].preorder});
    free(largest.list.items);
    return has_memory;
}

/* In reverse, so that the largest comes off the stack first. */
static bool push_children(top_rows *pending, const tree *tree, top_row parent, size_t count)
{
    largest largest = {.wanted = count};
    top_row rest = {parent.preorder, parent.depth + 1, 0,
                    tree_sum(tree, parent.preorder + 1, tree_end(tree, parent.preorder))};
    bool has_memory = true;
    FOR_EACH_CHILD (child, tree, parent.preorder) {
        has_memory = has_memory && largest_offer(&largest, tree, child);
        rest.others++;
    }
    has_memory = has_memory && largest_finish(&largest);
    rest.others -= largest.list.count;
    for (size_t at = 0; at < largest.list.count; at++)
        rest.others_size -= ~largest.list.items[at].smallness;
    has_memory = has_memory && (!rest.others || VECTOR_PUSH(pending, rest));
    for (size_t at = largest.list.count; has_memory && at--;)
        has_memory = VECTOR_PUSH(
            pending, (top_row){(uint32_t)largest.list.items[at].preorder, rest.depth, 0, 0});
    free(largest.list.items);
    return has_memory;
}

bool top_subtree(top_rows *rows, const snapshot *snapshot, uint32_t node, size_t count,
                 size_t depth)
{
    top_rows pending = {0};
    bool has_memory = VECTOR_PUSH(&pending, (top_row){.preorder = snapshot->tree.preorders[node]});
    while (pending.count && has_memory) {
        top_row next = pending.items[--pending.count];
        has_memory = VECTOR_PUSH(rows, next);
        if (has_memory && !next.others && next.depth < depth)
            has_memory = push_children(&pending, &snapshot->tree, next, count);
    }
    free(pending.items);
    return has_memory;
}
