/* Which references count. Each format writes its own rules into the graph as marks, so the walks
 * that follow need no names and know no format. */
#ifndef JITLAMP_TOOLS_SNAPSHOT_GRAPH_RULES_H
#define JITLAMP_TOOLS_SNAPSHOT_GRAPH_RULES_H

#include "tools/snapshot/graph/pairs.h"

enum {
    EDGE_NOT_RETAINING = 0x10, /* dominators ignore it */
    EDGE_NOT_FOLLOWED = 0x20,  /* distances ignore it */
    EDGE_PAIRED = 0x40,        /* one of the two by which a weak map and a key hold a value */

    NODE_OWNABLE = 0x10,  /* storage, whose size goes to the object that alone owns it */
    NODE_USER_ROOT = 0x20 /* a child of the root that belongs to the program */
};

/* All zeros before it is filled in. */
typedef struct rules {
    pairs pairs;
    bool has_user_roots;
    uint64_t *page; /* the set of nodes that V8's global objects reach; empty for other formats */
} rules;

/* Whether dominators count an edge. One into the page from outside, as a debugger's, is left out.
 */
static inline bool rules_retain(const rules *rules, const graph *graph, uint32_t source,
                                uint32_t edge)
{
    return !(graph->edge_traits[edge] & EDGE_NOT_RETAINING) &&
           (bits_have(rules->page, source) || !bits_have(rules->page, graph->targets[edge]) ||
            source == graph->root);
}

void rules_release(rules *rules, const graph *graph);

#endif
