/* No distance is stored: a summary needs only each class's least. The queue holds two levels. */
#include "tools/snapshot/distances.h"

enum {
    BATCH = 128
};

typedef struct distance_level {
    uint32_t *nodes;
    uint32_t count;
} distance_level;

typedef struct distance_walk {
    const graph *graph;
    const rules *rules;
    distance_visitor *visit; /* one of these two is NULL */
    level_visitor *visit_level;
    void *context;
    uint64_t *reached;
    uint64_t *scratch;
    uint64_t *half_met; /* pairs, of whose two edges one has been met */
    distance_level current;
    distance_level next;
    size_t untold;
    arrival arrivals[BATCH];
} distance_walk;

static void tell(distance_walk *walk)
{
    if (walk->untold)
        walk->visit(walk->context, walk->arrivals, walk->untold);
    walk->untold = 0;
}

static inline void reach(distance_walk *walk, uint32_t source, uint32_t edge, int64_t distance)
{
    uint32_t node = walk->graph->targets[edge];
    bits_add(walk->reached, node);
    walk->next.nodes[walk->next.count++] = node;
    if (walk->visit && node != walk->graph->root)
        walk->arrivals[walk->untold++] = (arrival){source, edge, node, distance};
    if (walk->untold == BATCH)
        tell(walk);
}

/* A weak map's value needs both the map and the key, so it lies beyond the farther of them. */
static bool completes_pair(distance_walk *walk, uint32_t edge)
{
    uint32_t pair = pairs_of(&walk->rules->pairs, edge);
    walk->half_met[pair / 64] ^= (uint64_t)1 << pair % 64;
    return !bits_have(walk->half_met, pair);
}

static void expand(distance_walk *walk, uint32_t node, int64_t distance)
{
    const graph *graph = walk->graph;
    FOR_EACH_EDGE (edge, graph, node) {
        if (bits_have(walk->reached, graph->targets[edge]))
            continue;
        uint8_t traits = graph->edge_traits[edge];
        if (!(traits & EDGE_NOT_FOLLOWED) &&
            (!(traits & EDGE_PAIRED) || completes_pair(walk, edge)))
            reach(walk, node, edge, distance);
    }
}

/* `distance` is that of the nodes in `next`. */
static void spread(distance_walk *walk, int64_t distance)
{
    const graph *graph = walk->graph;
    while (walk->next.count) {
        distance_level level = walk->next;
        walk->next = (struct distance_level){walk->current.nodes, 0};
        walk->current = level;
        if (walk->visit_level) {
            graph_sort_level(graph, level.nodes, level.count, walk->scratch);
            walk->visit_level(walk->context, level.nodes, level.count, distance);
        }
        distance++;
        for (size_t at = 0; at < level.count; at++) {
            graph_prefetch_queue(graph, level.nodes, at, level.count);
            expand(walk, level.nodes[at], distance);
        }
    }
}

static bool run(distance_walk *walk)
{
    const graph *graph = walk->graph;
    const rules *rules = walk->rules;
    size_t count = graph->node_count;
    bool has_memory = COLUMN_CREATE(walk->reached, bits_rows(count)) &&
                      COLUMN_CREATE(walk->scratch, bits_rows(count)) &&
                      COLUMN_CREATE(walk->half_met, bits_rows(rules->pairs.edges.count)) &&
                      COLUMN_CREATE(walk->current.nodes, count) &&
                      COLUMN_CREATE(walk->next.nodes, count);
    if (has_memory) {
        FOR_EACH_EDGE (edge, graph, graph->root)
            if (graph->node_traits[graph->targets[edge]] & NODE_USER_ROOT &&
                !bits_have(walk->reached, graph->targets[edge]))
                reach(walk, graph->root, edge, 1);
        spread(walk, 1);
        bits_add(walk->reached, graph->root);
        walk->next.nodes[walk->next.count++] = graph->root;
        spread(walk, distance_of_root(rules));
        tell(walk);
    }
    COLUMN_RELEASE(walk->reached, bits_rows(count));
    COLUMN_RELEASE(walk->scratch, bits_rows(count));
    COLUMN_RELEASE(walk->half_met, bits_rows(rules->pairs.edges.count));
    COLUMN_RELEASE(walk->current.nodes, count);
    COLUMN_RELEASE(walk->next.nodes, count);
    return has_memory;
}

bool distances_walk(const graph *graph, const rules *rules, distance_visitor *visit, void *context)
{
    return run(
        &(distance_walk){.graph = graph, .rules = rules, .visit = visit, .context = context});
}

bool distances_walk_levels(const graph *graph, const rules *rules, level_visitor *visit,
                           void *context)
{
    return run(
        &(distance_walk){.graph = graph, .rules = rules, .visit_level = visit, .context = context});
}
