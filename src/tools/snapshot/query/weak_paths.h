/* Why objects that no strong path reaches are still there. Java keeps what a soft reference leads
 * to until memory runs low, so a dump has those even after a full collection. */
#ifndef JITLAMP_TOOLS_SNAPSHOT_QUERY_WEAK_PATHS_H
#define JITLAMP_TOOLS_SNAPSHOT_QUERY_WEAK_PATHS_H

#include "tools/snapshot/query/paths.h"

typedef struct weak_paths {
    const routes *routes;
    VECTOR(uint32_t) edges; /* the last of each one's path, in the order in which they were met */
    uint64_t *reached;      /* the set of their targets, and of the nodes that have a route */
    size_t soft_count;      /* the first so many need no weaker reference than a soft one */
    uint64_t soft_size;
} weak_paths;

/* False when memory has run out. Call weak_paths_release in any case. */
bool weak_paths_find(weak_paths *found, const routes *routes);
void weak_paths_release(weak_paths *found);

/* Leaves `path` empty if not even a weak one leads to the node. False when memory has run out. */
bool weak_paths_trace(const weak_paths *found, uint32_t node, path *path, bool *is_soft);

#endif
