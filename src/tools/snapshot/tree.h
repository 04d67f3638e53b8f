/* The dominator tree, laid out so that all that a node retains follows it without a gap. A node's
 * preorder index is its position in that order, and the root's is 0. A retained size is then one
 * subtraction. */
#ifndef JITLAMP_TOOLS_SNAPSHOT_TREE_H
#define JITLAMP_TOOLS_SNAPSHOT_TREE_H

#include "tools/snapshot/dominators.h"

/* All zeros is an empty tree. */
typedef struct tree {
    uint32_t count;
    uint32_t reached;    /* the indices from this one on are garbage */
    uint32_t *preorders; /* by node */
    /* The rest are by preorder index. */
    wide_column nodes;
    wide_column ends;  /* the index after the last that it retains */
    wide_column above; /* its dominator's index; 0 for the root */
    wide_column sums;  /* of the sizes at all earlier indices */
} tree;

#define FOR_EACH_CHILD(child, tree, preorder)                                                      \
    for (uint32_t child = (preorder) + 1; (child) < tree_end(tree, preorder);                      \
         (child) = tree_end(tree, child))

/* Takes over the columns of `solved`. False when memory has run out. */
bool tree_build(tree *tree, dominators *solved, const graph *graph);

/* Packs the columns by preorder index. False when memory has run out. */
bool tree_pack(tree *tree);

static inline uint32_t tree_node(const tree *tree, uint32_t preorder)
{
    return narrow_get(&tree->nodes, preorder);
}

static inline uint32_t tree_end(const tree *tree, uint32_t preorder)
{
    return narrow_get(&tree->ends, preorder);
}

static inline uint32_t tree_above(const tree *tree, uint32_t preorder)
{
    return narrow_get(&tree->above, preorder);
}

static inline uint64_t tree_sum(const tree *tree, uint32_t preorder, uint32_t end)
{
    return wide_get(&tree->sums, end) - wide_get(&tree->sums, preorder);
}

static inline uint64_t tree_shallow(const tree *tree, uint32_t preorder)
{
    return tree_sum(tree, preorder, preorder + 1);
}

static inline uint64_t tree_retained(const tree *tree, uint32_t preorder)
{
    return tree_sum(tree, preorder, tree_end(tree, preorder));
}

void tree_release(tree *tree);

#endif
