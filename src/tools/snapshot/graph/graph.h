/* What a snapshot file holds, in columns. Each stage of the analysis reads few of them, and a
 * summary gives each one back as soon as the last stage that needs it is over. */
#ifndef JITLAMP_TOOLS_SNAPSHOT_GRAPH_GRAPH_H
#define JITLAMP_TOOLS_SNAPSHOT_GRAPH_GRAPH_H

#include "containers/prefetch.h"
#include "tools/snapshot/graph/column.h"
#include "tools/snapshot/graph/kinds.h"
#include "tools/snapshot/graph/locations.h"
#include "tools/snapshot/graph/origin.h"

#include <string.h>

#define NO_NODE UINT32_MAX
#define NO_EDGE UINT32_MAX
/* Node and edge numbers have 32 bits, and the last few values mean other things. */
#define MOST_RECORDS (UINT32_MAX - 8)
/* Sums of sizes stay exact for a reader of JSON. */
#define LARGEST_HEAP ((uint64_t)1 << 52)

/* How many items before its use a row is fetched, where rows come in no order. */
#define LOOK_AHEAD ((size_t)16)

/* A node's or an edge's traits are its kind and, above that, the marks of rules.h. */
enum {
    KIND_MASK = 0x0f
};

/* All zeros is an empty graph. */
typedef struct graph {
    origin origin;
    type_list types;
    uint32_t node_count;
    uint32_t edge_count;
    uint32_t edge_room; /* of the edges' columns */
    uint32_t root;
    uint64_t size; /* of all nodes */

    uint8_t *node_traits;
    uint32_t *node_types; /* in `types` */
    wide_column node_names;
    uint8_t *detachedness;
    wide_column ids;
    wide_column sizes;    /* it has its high half if any sum of sizes could need that */
    uint32_t *first_edge; /* the spare row ends the last node's edges */

    uint8_t *edge_traits;
    wide_column edge_names; /* a string, or for some kinds an index */
    uint32_t *targets;

    script_location *locations; /* with room for one a node */
    uint32_t location_count;
    scripts scripts;
    string_table strings;
} graph;

#define FOR_EACH_EDGE(edge, graph, node)                                                           \
    for (uint32_t edge = (graph)->first_edge[node], edge##_end = (graph)->first_edge[(node) + 1];  \
         (edge) < edge##_end; (edge)++)

static inline node_kind node_kind_of(const graph *graph, uint32_t node)
{
    return graph->node_traits[node] & KIND_MASK;
}

static inline edge_kind edge_kind_of(const graph *graph, uint32_t edge)
{
    return graph->edge_traits[edge] & KIND_MASK;
}

static inline bool edge_has_index(const graph *graph, uint32_t edge)
{
    return (1 << edge_kind_of(graph, edge)) & (1 << EDGE_ELEMENT | 1 << EDGE_HIDDEN);
}

/* The number of its name in `strings`. */
static inline uint32_t node_string(const graph *graph, uint32_t node)
{
    return narrow_get(&graph->node_names, node);
}

/* Its index, or else the number of its name in `strings`. */
static inline uint32_t edge_label(const graph *graph, uint32_t edge)
{
    return narrow_get(&graph->edge_names, edge);
}

static inline const char *node_name(const graph *graph, uint32_t node)
{
    return string_at(&graph->strings, node_string(graph, node));
}

static inline bool nodes_share_name(const graph *graph, uint32_t node, uint32_t other)
{
    return node_string(graph, node) == node_string(graph, other) ||
           !strcmp(node_name(graph, node), node_name(graph, other));
}

/* NULL if it has an index. */
static inline const char *edge_name(const graph *graph, uint32_t edge)
{
    return edge_has_index(graph, edge) ? NULL : string_at(&graph->strings, edge_label(graph, edge));
}

/* For a walk that takes its nodes from a queue, and is at `at`. Each node costs two loads in a
 * row that miss the cache, so those of the next few are started now. */
static inline void graph_prefetch_queue(const graph *graph, const uint32_t *queue, size_t at,
                                        size_t count)
{
    if (at + 2 * LOOK_AHEAD >= count)
        return;
    __builtin_prefetch(&graph->first_edge[queue[at + 2 * LOOK_AHEAD]]);
    uint32_t edge = graph->first_edge[queue[at + LOOK_AHEAD]];
    __builtin_prefetch(&graph->targets[edge]);
    prefetch(graph->edge_traits, edge);
}

/* A walk whose order does not matter reads the columns from start to end if it sorts each large
 * level. A small one stays as it is. `scratch` is an empty set of nodes, before and after. */
void graph_sort_level(const graph *graph, uint32_t *nodes, size_t count, uint64_t *scratch);

/* The node that an edge leaves, by a binary search. */
uint32_t graph_source_of(const graph *graph, uint32_t edge);

/* These make the columns for `node_count` nodes and `room` edges. False when memory has run out. */
bool graph_create_nodes(graph *graph);
bool graph_create_edges(graph *graph, uint32_t room);

/* Packs the names and ids, which are then final. False when memory has run out. */
bool graph_pack_names(graph *graph);

/* Each of these may be repeated. The first is for the strings, names, ids and locations. */
void graph_release_names(graph *graph);
void graph_release_edges(graph *graph);
void graph_release_columns(graph *graph);
void graph_release_all(graph *graph);

#endif
