/* Growth that the dominator tree does not gather in one place, because its owners share it or are
 * roots themselves. These searches use the tree of shortest paths, where every object has one
 * parent, so a cut must then show how much of what they propose can really be freed. */
#ifndef JITLAMP_TOOLS_SNAPSHOT_QUERY_SCATTERED_H
#define JITLAMP_TOOLS_SNAPSHOT_QUERY_SCATTERED_H

#include "tools/snapshot/query/liveness.h"

typedef struct scattered {
    VECTOR(uint32_t) members; /* nodes; none if nothing was found */
    uint32_t example;
    uint32_t owner_count; /* all threads or contexts, also those that are unlike the members */
    uint64_t *held;       /* the caller's set of preorder indices, which is overwritten */
    uint64_t size;        /* of `held` */
} scattered;

/* These are false when memory has run out. */

/* Many threads or contexts of like size, and all that would be freed with them. */
bool scattered_find_owners(scattered *found, liveness *liveness);

/* The collection with most bytes under its items, if that is `least` or more. Those in `explained`,
 * a set of preorder indices, do not count. */
bool scattered_find_items(scattered *found, liveness *liveness, const routes *routes,
                          const uint64_t *explained, uint64_t least);

/* The links of a chain on the path that most unexplained bytes take, whatever lies between them. */
bool scattered_find_chain(scattered *found, liveness *liveness, const uint64_t *explained);

#endif
