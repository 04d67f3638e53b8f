/* Each node's shortest path from the roots, and which paths are alike.
 *
 * A step is a field and the class that it leads to. Indexes and a dictionary's keys all count as
 * one field. Paths with the same steps share a route, and steps that repeat count once, so a list
 * of any length has a few routes. A route's hash is the same in every snapshot. */
#ifndef JITLAMP_TOOLS_SNAPSHOT_QUERY_ROUTES_H
#define JITLAMP_TOOLS_SNAPSHOT_QUERY_ROUTES_H

#include "tools/snapshot/snapshot.h"

enum {
    ROUTE_NONE, /* of the nodes that no strong path reaches */
    ROUTE_ROOT,
    LONGEST_PERIOD = 8 /* in steps, of a repetition that is noticed */
};

typedef struct route {
    uint64_t hash;
    uint64_t step;
    uint64_t classes_hash; /* as `hash`, but without the fields' names */
    uint32_t parent;
    bool has_key; /* one of its steps is a dictionary's key */
} route;

typedef struct routes {
    const snapshot *snapshot;
    wide_column of_nodes;
    wide_column last_edges; /* by node */
    uint64_t *keys;         /* the set of edges that are a dictionary's keys */
    uint64_t *class_hashes;
    VECTOR(route) list;
} routes;

/* False when memory has run out. Call routes_release in any case. */
bool routes_find(routes *routes, const snapshot *snapshot);
void routes_release(routes *routes);

static inline uint32_t route_of(const routes *routes, uint32_t node)
{
    return narrow_get(&routes->of_nodes, node);
}

/* Of a node that has a route, and is not the root. */
static inline uint32_t routes_last_edge(const routes *routes, uint32_t node)
{
    return narrow_get(&routes->last_edges, node);
}

/* Whether an edge has only an index, or a key that the writer left out. */
bool routes_is_nameless(const routes *routes, uint32_t edge);
/* Whether an edge is a field or a variable whose name the program chose. */
bool routes_is_named(const routes *routes, uint32_t edge);
/* Whether an edge's own name or index is left out of its step. */
bool routes_is_any_field(const routes *routes, uint32_t edge);
uint64_t routes_step(const routes *routes, uint32_t edge);

#endif
