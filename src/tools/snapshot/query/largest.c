#include "tools/snapshot/query/largest.h"

#include "containers/keyed.h"

bool largest_offer(largest *largest, const tree *tree, uint32_t preorder)
{
    uint64_t size = tree_retained(tree, preorder);
    if (!largest->wanted || (largest->is_full && size <= largest->least))
        return true;
    return VECTOR_PUSH(&largest->list, (ranked_node){~size, preorder}) &&
           (largest->list.count / 2 < largest->wanted || largest_finish(largest));
}

bool largest_finish(largest *largest)
{
    if (!keyed_sort(largest->list.items, largest->list.count, sizeof(ranked_node)))
        return false;
    if (largest->wanted && largest->list.count >= largest->wanted) {
        largest->list.count = largest->wanted;
        largest->least = ~largest->list.items[largest->wanted - 1].smallness;
        largest->is_full = true;
    }
    return true;
}

/* All that a small node retains is smaller still. */
uint32_t largest_next(const largest *largest, const tree *tree, uint32_t preorder)
{
    while (preorder < tree->count && largest->is_full) {
        uint32_t end = tree_end(tree, preorder);
        if (tree_sum(tree, preorder, end) > largest->least)
            break;
        preorder = end;
    }
    return preorder;
}
