/* A weak map's value has two edges to it, from the map's table and from the key. */
#ifndef JITLAMP_TOOLS_SNAPSHOT_GRAPH_PAIRS_H
#define JITLAMP_TOOLS_SNAPSHOT_GRAPH_PAIRS_H

#include "tools/snapshot/graph/graph.h"

typedef struct paired_edge {
    uint32_t edge;
    uint32_t pair; /* the index in `edges` of the first of the two */
} paired_edge;

/* All zeros is an empty set. */
typedef struct pairs {
    VECTOR(paired_edge) edges;
    uint32_t *starts; /* for each 64 of the graph's edges, the index of the first paired one */
} pairs;

/* These are false when memory has run out. Add the edges in rising order, fill in
 * their pairs, and then index them. */
bool pairs_add(pairs *pairs, uint32_t edge);
bool pairs_index(pairs *pairs, const graph *graph);

/* For an edge that was added. */
uint32_t pairs_of(const pairs *pairs, uint32_t edge);

void pairs_release(pairs *pairs, const graph *graph);

#endif
