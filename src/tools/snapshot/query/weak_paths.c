#include "tools/snapshot/query/weak_paths.h"

#include "tools/snapshot/query/conventions.h"

enum {
    DEEPEST_SUBCLASS = 16
};

static uint32_t superclass_of(const graph *graph, uint32_t node)
{
    FOR_EACH_EDGE (edge, graph, node)
        if (edge_kind_of(graph, edge) == EDGE_INTERNAL &&
            !strcmp(edge_name(graph, edge), "superclass"))
            return graph->targets[edge];
    return NO_NODE;
}

static bool is_soft_class(const snapshot *snapshot, uint32_t node)
{
    for (int depth = 0; node != NO_NODE && depth < DEEPEST_SUBCLASS; depth++) {
        if (!strcmp(node_name(&snapshot->graph, node), conventions_of(snapshot)->soft_class))
            return true;
        node = superclass_of(&snapshot->graph, node);
    }
    return false;
}

/* An object has no edge to a class that cannot be unloaded, so its name has to tell. */
static bool list_soft_classes(name_set *names, const snapshot *snapshot)
{
    static const char opening[] = "class ";
    for (uint32_t node = 0; node < snapshot->graph.node_count; node++) {
        if (!node_is_listed(snapshot, node, (name_list){opening}) || !is_soft_class(snapshot, node))
            continue;
        const char *name = node_name(&snapshot->graph, node) + strlen(opening);
        if (name_set_add(names, name, strlen(name)) == NO_NAME)
            return false;
    }
    return true;
}

static bool is_followed(const graph *graph, uint32_t source, uint32_t edge, const name_set *only)
{
    if (!only || edge_kind_of(graph, edge) != EDGE_WEAK)
        return true;
    const char *name = node_name(graph, source);
    return name_set_find(only, name, strlen(name)) != NO_NAME;
}

/* If `only` is not NULL, it has the classes whose weak references are followed. */
static bool expand(weak_paths *found, uint32_t source, const name_set *only)
{
    const snapshot *snapshot = found->routes->snapshot;
    const graph *graph = &snapshot->graph;
    FOR_EACH_EDGE (edge, graph, source) {
        uint32_t node = graph->targets[edge];
        if (bits_have(found->reached, node) || !is_followed(graph, source, edge, only))
            continue;
        bits_add(found->reached, node);
        found->soft_size += only ? snapshot_shallow(snapshot, node) : 0;
        if (!VECTOR_PUSH(&found->edges, edge))
            return false;
    }
    return true;
}

static bool spread(weak_paths *found, const name_set *only)
{
    const graph *graph = &found->routes->snapshot->graph;
    bool has_memory = true;
    for (uint32_t node = 0; node < graph->node_count && has_memory; node++)
        has_memory = route_of(found->routes, node) == ROUTE_NONE || expand(found, node, only);
    for (size_t at = 0; at < found->edges.count && has_memory; at++)
        has_memory = expand(found, graph->targets[found->edges.items[at]], only);
    return has_memory;
}

bool weak_paths_find(weak_paths *found, const routes *routes)
{
    const graph *graph = &routes->snapshot->graph;
    *found = (weak_paths){.routes = routes};
    if (!COLUMN_CREATE(found->reached, bits_rows(graph->node_count)))
        return false;
    for (uint32_t node = 0; node < graph->node_count; node++)
        if (route_of(routes, node) != ROUTE_NONE)
            bits_add(found->reached, node);
    name_set soft = {0};
    bool has_memory = !conventions_of(routes->snapshot)->soft_class ||
                      (list_soft_classes(&soft, routes->snapshot) && spread(found, &soft));
    name_set_release(&soft);
    found->soft_count = found->edges.count;
    return has_memory && spread(found, NULL);
}

void weak_paths_release(weak_paths *found)
{
    free(found->edges.items);
    COLUMN_RELEASE(found->reached, bits_rows(found->routes->snapshot->graph.node_count));
}

/* A node was met after its source, so one pass back through the list finds the whole path. */
bool weak_paths_trace(const weak_paths *found, uint32_t node, path *path, bool *is_soft)
{
    const routes *routes = found->routes;
    const graph *graph = &routes->snapshot->graph;
    VECTOR(uint32_t) edges = {0};
    bool has_memory = true;
    for (size_t at = found->edges.count; has_memory && at--;) {
        if (graph->targets[found->edges.items[at]] != node)
            continue;
        if (!edges.count)
            *is_soft = at < found->soft_count;
        has_memory = VECTOR_PUSH(&edges, found->edges.items[at]);
        node = graph_source_of(graph, found->edges.items[at]);
    }
    for (; has_memory && route_of(routes, node) > ROUTE_ROOT;
         node = graph_source_of(graph, routes_last_edge(routes, node)))
        has_memory = VECTOR_PUSH(&edges, routes_last_edge(routes, node));
    has_memory = has_memory && path_of_edges(path, routes, edges.items, edges.count);
    free(edges.items);
    return has_memory;
}
