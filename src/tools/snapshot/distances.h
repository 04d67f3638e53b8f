/* The shortest paths from the roots: first from the program's own, and then from the runtime's. */
#ifndef JITLAMP_TOOLS_SNAPSHOT_DISTANCES_H
#define JITLAMP_TOOLS_SNAPSHOT_DISTANCES_H

#include "tools/snapshot/graph/rules.h"

#include <jitlamp/snapshot.h>

/* A node, with the last edge of its shortest path. */
typedef struct arrival {
    uint32_t source;
    uint32_t edge;
    uint32_t node;
    int64_t distance;
} arrival;

/* Is told of each node but the root, after its source. The two walks each give their nodes in order
 * of distance. They come many at a time, so that the visitor's loads can overlap. */
typedef void distance_visitor(void *context, const arrival *arrivals, size_t count);

/* Is told of the nodes at one distance, in any order. A distance may come once in each walk. */
typedef void level_visitor(void *context, const uint32_t *nodes, size_t count, int64_t distance);

/* The second is faster, since it need not keep to the order that decides between paths of one
 * length. It leaves it to the visitor to pass over the root. False when memory has run out. */
bool distances_walk(const graph *graph, const rules *rules, distance_visitor *visit, void *context);
bool distances_walk_levels(const graph *graph, const rules *rules, level_visitor *visit,
                           void *context);

static inline int64_t distance_of_root(const rules *rules)
{
    return rules->has_user_roots ? JITLAMP_DISTANCE_SYSTEM : 0;
}

#endif
