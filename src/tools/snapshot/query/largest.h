/* The few largest of many nodes of the dominator tree, in one pass and little memory. */
#ifndef JITLAMP_TOOLS_SNAPSHOT_QUERY_LARGEST_H
#define JITLAMP_TOOLS_SNAPSHOT_QUERY_LARGEST_H

#include "tools/snapshot/snapshot.h"

typedef struct ranked_node {
    uint64_t smallness; /* the complement of its retained size */
    uint64_t preorder;
} ranked_node;

/* Set `wanted`, and leave the rest zero. free(list.items) releases it. */
typedef struct largest {
    size_t wanted;
    VECTOR(ranked_node) list;
    bool is_full;
    uint64_t least; /* once it is full, the size to beat */
} largest;

/* These are false when memory has run out. The second leaves the list in falling order, and those
 * that tie in the order of their offers. */
bool largest_offer(largest *largest, const tree *tree, uint32_t preorder);
bool largest_finish(largest *largest);

/* The first index from `preorder` on whose node is large enough to be taken, or else the count. */
uint32_t largest_next(const largest *largest, const tree *tree, uint32_t preorder);

#endif
