/* Which references count. Each format writes its own rules into the graph as marks, so the walks
 * that follow need no names and know no format. */
#ifndef JITLAMP_TOOLS_SNAPSHOT_GRAPH_RULES_H
#define JITLAMP_TOOLS_SNAPSHOT_GRAPH_RULES_H

#include "tools/snapshot/graph/pairs.h"

enum {
    EDGE_NOT_RETAINING = 0x10, /* dominators ignore it */
    EDGE_NOT_FOLLOWED = 0x20,  /* distances ignore it */
    EDGE_PAIRED = 0x40,        /* one of the two by which a weak map and a key hold a value */

    NODE_OWNABLE = 0x10,  /* storage, which is part of the object that alone owns it */
    NODE_USER_ROOT = 0x20 /* a child of the root that belongs to the program */
};

/* All zeros before it is filled in. */
typedef struct rules {
    pairs pairs;
    bool has_user_roots;
    bool has_owned_sizes; /* storage gives its size to its owner: see owners.h */
    /* The set of nodes that the program reaches: for V8 from its global objects, which DevTools
     * calls the page, and for the other formats from any root. */
    uint64_t *page;
    bool has_page; /* if not, it is empty until dominators_search fills it in */
} rules;

typedef bool edge_test(const graph *graph, uint32_t edge);

/* Fills in `page` from those of the root's edges that open it. False when memory has run out. */
bool rules_find_page(rules *rules, const graph *graph, edge_test *opens_page);

/* Whether dominators count an edge. One into the page from outside, as from a debugger or from
 * garbage, is left out. */
static inline bool rules_retain(const rules *rules, const graph *graph, uint32_t source,
                                uint32_t edge)
{
    return !(graph->edge_traits[edge] & EDGE_NOT_RETAINING) &&
           (bits_have(rules->page, source) || !bits_have(rules->page, graph->targets[edge]) ||
            source == graph->root);
}

void rules_release(rules *rules, const graph *graph);

#endif
