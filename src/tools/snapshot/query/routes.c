#include "tools/snapshot/query/routes.h"

#include "tools/snapshot/distances.h"
#include "tools/snapshot/families.h"

#include <string.h>
#include <xxhash.h>

enum {
    /* How many properties make a dictionary, by how alike their targets are. */
    FEWEST_KEYS = 32,
    FEWEST_MOSTLY_ALIKE = 128,
    FEWEST_UNLIKE = 4096
};

typedef struct route_finder {
    routes *routes;
    map known; /* from a route's hash, or that of a repetition of it, to the route */
    bool has_memory;
} route_finder;

static uint64_t hash_of(const char *name)
{
    return XXH3_64bits(name, strlen(name));
}

/* A program names few properties itself, and those lead to various classes, or to its functions. */
static void mark_keys(routes *routes, uint32_t node)
{
    const graph *graph = &routes->snapshot->graph;
    const classes *classes = &routes->snapshot->classes;
    uint32_t leader = 0, lead = 0, properties = 0, votes = 0;
    FOR_EACH_EDGE (edge, graph, node) {
        if (edge_kind_of(graph, edge) != EDGE_PROPERTY)
            continue;
        leader = lead ? leader : class_of(classes, graph->targets[edge]);
        lead += leader == class_of(classes, graph->targets[edge]) ? 1 : UINT32_MAX;
        properties++;
    }
    FOR_EACH_EDGE (edge, graph, node)
        votes += edge_kind_of(graph, edge) == EDGE_PROPERTY &&
                 class_of(classes, graph->targets[edge]) == leader;
    bool are_most_alike = votes >= FEWEST_MOSTLY_ALIKE && votes > properties / 2;
    bool are_all_alike = votes >= FEWEST_KEYS && votes + 1 >= properties; /* but the prototype */
    FOR_EACH_EDGE (edge, graph, node) {
        uint32_t target = graph->targets[edge];
        bool is_alike =
            class_of(classes, target) == leader &&
            (are_most_alike || (are_all_alike && node_kind_of(graph, target) != NODE_CLOSURE));
        if (edge_kind_of(graph, edge) == EDGE_PROPERTY &&
            (is_alike || properties >= FEWEST_UNLIKE ||
             class_is_family(classes, class_of(classes, target))))
            bits_add(routes->keys, edge);
    }
}

/* V8 gives the slots of its tables names that begin with their index. */
bool routes_is_nameless(const routes *routes, uint32_t edge)
{
    const graph *graph = &routes->snapshot->graph;
    const char *name = edge_name(graph, edge);
    return !name || (*name >= '0' && *name <= '9') ||
           (graph->origin.omits_strings && !strcmp(name, "(omitted)"));
}

bool routes_is_named(const routes *routes, uint32_t edge)
{
    edge_kind kind = edge_kind_of(&routes->snapshot->graph, edge);
    return (kind == EDGE_PROPERTY || kind == EDGE_CONTEXT || kind == EDGE_OTHER) &&
           !routes_is_nameless(routes, edge);
}

bool routes_is_any_field(const routes *routes, uint32_t edge)
{
    return bits_have(routes->keys, edge) || routes_is_nameless(routes, edge);
}

uint64_t routes_step(const routes *routes, uint32_t edge)
{
    /* Their classes are too broad to tell paths apart, and their names are not data. */
    const unsigned named_kinds =
        1 << NODE_CLOSURE | 1 << NODE_SYNTHETIC | 1 << NODE_HIDDEN | 1 << NODE_ARRAY;
    const graph *graph = &routes->snapshot->graph;
    uint32_t node = graph->targets[edge];
    uint64_t step = routes->class_hashes[class_of(&routes->snapshot->classes, node)];
    node_kind kind = node_kind_of(graph, node);
    if (named_kinds >> kind & 1) {
        /* Threads are alike, though each has its number in its name. */
        const char *name = node_name(graph, node);
        size_t length = kind == NODE_SYNTHETIC ? strcspn(name, "0123456789") : strlen(name);
        step = hash_mix(step, XXH3_64bits(name, length));
    }
    return hash_mix(step, routes_is_any_field(routes, edge) ? 0 : hash_of(edge_name(graph, edge)));
}

/* If one more step makes the last few repeat those before them, returns the route without them. */
static uint32_t without_repetition(const routes *routes, uint32_t route, uint64_t step)
{
    uint64_t steps[2 * LONGEST_PERIOD] = {step};
    uint32_t earlier[2 * LONGEST_PERIOD] = {0};
    size_t count = 1;
    for (; count < sizeof steps / sizeof *steps && route != ROUTE_ROOT; count++) {
        earlier[count] = route;
        steps[count] = routes->list.items[route].step;
        route = routes->list.items[route].parent;
    }
    for (size_t period = 1; 2 * period <= count; period++)
        if (!memcmp(steps, steps + period, period * sizeof *steps))
            return earlier[period];
    return ROUTE_NONE;
}

static void extend(route_finder *finder, uint32_t source, uint32_t edge, uint32_t node)
{
    routes *routes = finder->routes;
    uint32_t parent = routes->of_nodes.low[source];
    uint64_t step = routes_step(routes, edge);
    uint64_t hash = hash_mix(routes->list.items[parent].hash, step);
    uint32_t found = (uint32_t)map_get(&finder->known, hash);
    if (!found) {
        if (!(found = without_repetition(routes, parent, step))) {
            found = (uint32_t)routes->list.count;
            const route *before = &routes->list.items[parent];
            uint64_t class_hash = routes->class_hashes[class_of(&routes->snapshot->classes, node)];
            route longer = {hash, step, hash_mix(before->classes_hash, class_hash), parent,
                            before->has_key || bits_have(routes->keys, edge)};
            finder->has_memory = VECTOR_PUSH(&routes->list, longer);
        }
        finder->has_memory &= map_put(&finder->known, hash, found);
    }
    routes->of_nodes.low[node] = found;
    routes->last_edges.low[node] = edge;
}

static void extend_all(void *context, const arrival *arrivals, size_t count)
{
    route_finder *finder = context;
    for (size_t at = 0; at < count && finder->has_memory; at++)
        extend(finder, arrivals[at].source, arrivals[at].edge, arrivals[at].node);
}

bool routes_find(routes *routes, const snapshot *snapshot)
{
    const graph *graph = &snapshot->graph;
    const classes *classes = &snapshot->classes;
    *routes = (struct routes){.snapshot = snapshot};
    if (!wide_create(&routes->of_nodes, graph->node_count, false) ||
        !wide_create(&routes->last_edges, graph->node_count, false) ||
        !COLUMN_CREATE(routes->keys, bits_rows(graph->edge_count)) ||
        !COLUMN_CREATE(routes->class_hashes, classes->rows.count) ||
        !VECTOR_PUSH(&routes->list, (route){.hash = ROUTE_NONE}) ||
        !VECTOR_PUSH(&routes->list, (route){.hash = ROUTE_ROOT}))
        return false;
    /* Recent versions of V8 end a context's name with an id. */
    for (uint32_t class_id = 0; class_id < classes->rows.count; class_id++) {
        const char *name = class_name(classes, class_id), *id = strstr(name, " @");
        routes->class_hashes[class_id] = XXH3_64bits(name, id ? (size_t)(id - name) : strlen(name));
    }
    for (uint32_t node = 0; node < graph->node_count; node++)
        if (graph->first_edge[node + 1] - graph->first_edge[node] >= FEWEST_KEYS)
            mark_keys(routes, node);
    routes->of_nodes.low[graph->root] = ROUTE_ROOT;
    route_finder finder = {.routes = routes, .has_memory = true};
    bool is_walked = distances_walk(graph, &snapshot->rules, extend_all, &finder);
    map_release(&finder.known);
    return is_walked && finder.has_memory && wide_pack(&routes->of_nodes, graph->node_count) &&
           wide_pack(&routes->last_edges, graph->node_count);
}

void routes_release(routes *routes)
{
    if (!routes->snapshot)
        return;
    const graph *graph = &routes->snapshot->graph;
    wide_release(&routes->of_nodes, graph->node_count);
    wide_release(&routes->last_edges, graph->node_count);
    COLUMN_RELEASE(routes->keys, bits_rows(graph->edge_count));
    COLUMN_RELEASE(routes->class_hashes, routes->snapshot->classes.rows.count);
    free(routes->list.items);
    *routes = (struct routes){0};
}
