/* The children of one node of the dominator tree, added up by class. Each group remembers whose
 * children it is for, so going on to the next node clears nothing. */
#ifndef JITLAMP_TOOLS_SNAPSHOT_QUERY_SIBLINGS_H
#define JITLAMP_TOOLS_SNAPSHOT_QUERY_SIBLINGS_H

#include "tools/snapshot/snapshot.h"

typedef struct sibling_group {
    uint32_t parent;
    uint32_t count;
    uint64_t retained_size;
    uint32_t mark; /* for the caller; 0 in a new group */
} sibling_group;

typedef struct siblings {
    const snapshot *snapshot;
    sibling_group *by_class;
} siblings;

/* False when memory has run out. Call siblings_release in any case. */
static inline bool siblings_create(siblings *siblings, const snapshot *snapshot)
{
    siblings->snapshot = snapshot;
    return COLUMN_CREATE(siblings->by_class, snapshot->classes.rows.count);
}

static inline void siblings_release(siblings *siblings)
{
    COLUMN_RELEASE(siblings->by_class, siblings->snapshot->classes.rows.count);
}

/* `parent` and `child` are preorder indices. */
static inline sibling_group *siblings_of(const siblings *siblings, uint32_t child)
{
    const snapshot *snapshot = siblings->snapshot;
    return &siblings->by_class[class_of(&snapshot->classes, tree_node(&snapshot->tree, child))];
}

static inline void siblings_add(siblings *siblings, uint32_t parent, uint32_t child)
{
    sibling_group *group = siblings_of(siblings, child);
    if (group->parent != parent)
        *group = (sibling_group){.parent = parent};
    group->count++;
    group->retained_size += tree_retained(&siblings->snapshot->tree, child);
}

#endif
