/* Each node's immediate dominator: the nearest node that every retaining path to it passes.
 *
 * As in DevTools, a node that nothing retains counts as held by the root, with all that it reaches.
 * What is then still unreached, cycles of garbage, hangs from the root node by node. */
#ifndef JITLAMP_TOOLS_SNAPSHOT_DOMINATORS_H
#define JITLAMP_TOOLS_SNAPSHOT_DOMINATORS_H

#include "tools/snapshot/graph/rules.h"

/* Nodes are numbered from 1, the root, in depth-first order, so a dominator's number is lower.
 * All zeros before the search. */
typedef struct dominators {
    uint32_t count;
    uint32_t reached;          /* the numbers above this are the garbage */
    uint32_t *numbers;         /* by node */
    uint64_t *numbered;        /* the set of nodes that have one, which stays in the cache */
    uint64_t *has_other_edges; /* the set of nodes with an edge that is not in the search's tree */
    /* The rest are by number. */
    uint32_t *parents; /* in the search; when solved, the immediate dominators */
    uint32_t *semi;
    uint32_t *links;
    uint32_t *labels;
    uint32_t *sources;
    uint32_t source_count;
} dominators;

/* The search is all that needs the graph. These are false when memory has run out. */
bool dominators_search(dominators *dominators, const graph *graph, rules *rules);
bool dominators_solve(dominators *dominators);

void dominators_release(dominators *dominators);

#endif
