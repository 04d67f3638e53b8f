/* A small snapshot that is put together in memory, and then written in V8's layout. */
#ifndef JITLAMP_TOOLS_SNAPSHOT_QUERY_DRAFT_H
#define JITLAMP_TOOLS_SNAPSHOT_QUERY_DRAFT_H

#include "tools/snapshot/graph/graph.h"
#include "tools/system/name_set.h"

#include <jitlamp/base.h>

typedef struct draft_node {
    node_kind kind;
    uint32_t name;
    uint32_t id;
    uint32_t size;
    uint32_t edge_count;
} draft_node;

typedef struct draft_edge {
    edge_kind kind;
    uint32_t name; /* or index */
    uint32_t target;
} draft_edge;

/* All zeros is an empty one. The first node is the root, and edges are in the order of nodes. */
typedef struct draft {
    VECTOR(draft_node) nodes;
    VECTOR(draft_edge) edges;
    VECTOR(script_location) locations;
    name_set strings;
    const origin *original; /* for what its header says of the heap */
} draft;

jitlamp_status draft_write(const draft *draft, const char *path, uint64_t *file_size,
                           jitlamp_error *error);
void draft_release(draft *draft);

#endif
