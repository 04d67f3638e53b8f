/* The dominator tree, cut down to what a treemap can show. A large object has a cell of its own.
 * Smaller siblings share one for each class, and so in turn do all their children. */
#ifndef JITLAMP_TOOLS_SNAPSHOT_QUERY_CELLS_H
#define JITLAMP_TOOLS_SNAPSHOT_QUERY_CELLS_H

#include "tools/snapshot/snapshot.h"

enum {
    CELLS_DEEPEST = 24
};

typedef struct cell {
    uint32_t parent; /* an earlier cell; the first is the root's, and its own parent */
    uint32_t depth;
    uint32_t node; /* its first */
    uint32_t count;
    /* Objects of the same class under those, such as the rest of a list. They would otherwise take
     * a level each. */
    uint32_t nested_count;
    uint8_t links; /* how many cells just above it are of one chain with it */
    bool is_large;
    bool is_cut; /* it is at the deepest level, and has children that are left out for that */
    uint64_t retained_size;
} cell;

typedef VECTOR(cell) cell_list;

/* `cells` is empty. Those too small to see are left out, though their parents' sizes have them.
 * False when memory has run out. */
bool cells_find(cell_list *cells, const snapshot *snapshot);

#endif
