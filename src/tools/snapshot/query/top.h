/* The objects that retain most: in the whole heap, or level by level under one object. */
#ifndef JITLAMP_TOOLS_SNAPSHOT_QUERY_TOP_H
#define JITLAMP_TOOLS_SNAPSHOT_QUERY_TOP_H

#include "tools/snapshot/snapshot.h"

/* One node; or, if `others` is not 0, those of its children that have no row. */
typedef struct top_row {
    uint32_t preorder;
    uint32_t depth;
    uint64_t others;
    uint64_t others_size;
} top_row;

typedef VECTOR(top_row) top_rows;

/* These append to `rows`, and are false when memory has run out. */

/* The `count` largest of the nodes that have a bit in `among`, or of all objects if that is NULL.
 */
bool top_objects(top_rows *rows, const snapshot *snapshot, const uint64_t *among, size_t count);

/* The dominator tree from `node` down to `depth`, in preorder, with the `count` largest children
 * of each node. */
bool top_subtree(top_rows *rows, const snapshot *snapshot, uint32_t node, size_t count,
                 size_t depth);

#endif
