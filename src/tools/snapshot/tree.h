/* The dominator tree, laid out so that all that a node retains follows it without a gap. A place is
 * a position in that order, and the root's is 0. A retained size is then one subtraction. */
#ifndef JITLAMP_TOOLS_SNAPSHOT_TREE_H
#define JITLAMP_TOOLS_SNAPSHOT_TREE_H

#include "tools/snapshot/dominators.h"

/* All zeros is an empty tree. */
typedef struct tree {
    uint32_t count;
    uint32_t reached; /* the places from this one on are garbage */
    uint32_t *places; /* by node */
    /* The rest are by place. */
    uint32_t *nodes;
    uint32_t *ends;   /* the place after the last that it retains */
    uint32_t *above;  /* its dominator's place; 0 for the root */
    wide_column sums; /* of the sizes at all earlier places */
} tree;

#define FOR_EACH_CHILD(child, tree, place)                                                         \
    for (uint32_t child = (place) + 1; (child) < (tree)->ends[place]; (child) = (tree)->ends[child])

/* Takes over the columns of `solved`. False when memory has run out. */
bool tree_build(tree *tree, dominators *solved, const graph *graph);

static inline uint64_t tree_sum(const tree *tree, uint32_t place, uint32_t end)
{
    return wide_get(&tree->sums, end) - wide_get(&tree->sums, place);
}

static inline uint64_t tree_shallow(const tree *tree, uint32_t place)
{
    return tree_sum(tree, place, place + 1);
}

static inline uint64_t tree_retained(const tree *tree, uint32_t place)
{
    return tree_sum(tree, place, tree->ends[place]);
}

void tree_release(tree *tree);

#endif
