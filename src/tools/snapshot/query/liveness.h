/* What would stay alive if some references were cut.
 *
 * The dominator tree answers that for one object, and by DevTools' rules, under which a weak map's
 * value needs only its key and every global object is a root. This walk marks as a collector would.
 * It leaves a tree of shortest paths, in which bytes can be added up to see which way most go. */
#ifndef JITLAMP_TOOLS_SNAPSHOT_QUERY_LIVENESS_H
#define JITLAMP_TOOLS_SNAPSHOT_QUERY_LIVENESS_H

#include "tools/snapshot/query/paths.h"

typedef struct liveness {
    const snapshot *snapshot;
    uint64_t *cut;   /* a set of edges */
    uint64_t *alive; /* a set of nodes */
    uint32_t *order; /* the living nodes, each after its parent */
    uint32_t count;
    uint32_t *parents;    /* by node */
    float *weights;       /* by node: see liveness_weigh */
    uint32_t *first_met;  /* by pair: the first of its edges that the walk met, plus one */
    uint64_t *ignored;    /* the set of edges that stand for no reference, and stay cut */
    uint32_t main_global; /* V8's first global object, or NO_NODE */
    bool has_cuts;
} liveness;

static inline uint32_t node_edge_count(const graph *graph, uint32_t node)
{
    return graph->first_edge[node + 1] - graph->first_edge[node];
}

/* Makes the first walk. False when memory has run out. Call liveness_release in any case. */
bool liveness_create(liveness *liveness, const snapshot *snapshot);
void liveness_release(liveness *liveness);

/* Cuts take effect at the next walk. */
void liveness_cut(liveness *liveness, uint32_t edge);
void liveness_cut_all(liveness *liveness, uint32_t node);
void liveness_walk(liveness *liveness);
/* Undoes all cuts, and walks again if there were any. */
void liveness_restore(liveness *liveness);

/* Gives each living node the bytes at and under it that are in `counted`, a set of preorder
 * indices. Returns their exact total. */
uint64_t liveness_weigh(liveness *liveness, const uint64_t *counted);

/* Whether the walk reached an edge's target from `source`, and could have done so by that edge. */
bool liveness_descends(const liveness *liveness, uint32_t source, uint32_t edge);
/* The edge from a living node's parent, with a name of the program's if there is such a one. */
uint32_t liveness_edge_to(const liveness *liveness, uint32_t node);
/* The edge to the child with most weight, or NO_EDGE if none has any. */
uint32_t liveness_heaviest(const liveness *liveness, uint32_t node);

/* The walk's path to a living node. False when memory has run out. */
bool liveness_path(path *path, const liveness *liveness, const routes *routes, uint32_t node);

#endif
