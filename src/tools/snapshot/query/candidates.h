/* What each search for suspects does with a candidate: it finds the holders, asks for a verdict,
 * and remembers which objects are explained, so that a later candidate is not the same leak again.
 */
#ifndef JITLAMP_TOOLS_SNAPSHOT_QUERY_CANDIDATES_H
#define JITLAMP_TOOLS_SNAPSHOT_QUERY_CANDIDATES_H

#include "tools/snapshot/query/piles.h"
#include "tools/snapshot/query/suspect.h"

typedef struct suspect_search {
    suspect_list *suspects;
    const routes *routes;
    const snapshot *snapshot;
    uint64_t least; /* that a suspect retains */
    liveness liveness;
    piles *piles;
    /* Sets of preorder indices. */
    uint64_t *explained;
    uint64_t *set_aside;
    uint64_t *members;     /* of the latest candidate, with all that they retain */
    uint64_t *class_sizes; /* scratch, by class */
} suspect_search;

void candidate_clear(suspect_search *search);
/* Finds the bulk of `members`, and returns how many of their bytes no earlier suspect explains. */
uint64_t candidate_weigh(suspect_search *search, suspect *suspect);
void candidate_explain(suspect_search *search);

/* `count` objects, of which only the example's path is known. */
path_group candidate_group(const routes *routes, uint32_t example, uint32_t count);

/* Takes over a candidate whose nodes are `members`, and adds it to the list that its verdict
 * is for. False when memory has run out. */
bool candidate_try(suspect_search *search, suspect *suspect, bool *is_explained);

#endif
