#include "tools/snapshot/query/holders.h"

#include "tools/snapshot/query/conventions.h"

#include <string.h>

enum {
    DEEPEST_WRAPPING = 8,
    MOST_REFERENCES = 16 /* that are tried, since each costs a walk of its path */
};

static bool starts_with(const char *name, const char *start)
{
    return !strncmp(name, start, strlen(start));
}

bool holder_is_storage(const snapshot *snapshot, uint32_t node)
{
    return snapshot->graph.node_traits[node] & NODE_OWNABLE ||
           node_is_listed(snapshot, node, conventions_of(snapshot)->storage);
}

uint32_t holder_from(const snapshot *snapshot, uint32_t preorder)
{
    const tree *tree = &snapshot->tree;
    while (preorder && holder_is_storage(snapshot, tree_node(tree, preorder)))
        preorder = tree_above(tree, preorder);
    uint32_t node = tree_node(tree, preorder);
    return !preorder || node_kind_of(&snapshot->graph, node) == NODE_SYNTHETIC ? NO_NODE : node;
}

uint32_t holder_contents(const snapshot *snapshot, uint32_t node)
{
    const graph *graph = &snapshot->graph;
    const tree *tree = &snapshot->tree;
    if (!holder_is_storage(snapshot, node))
        return NO_NODE;
    uint32_t preorder = tree->preorders[node];
    uint64_t half = tree_retained(tree, preorder) / 2;
    for (int level = 0; level < DEEPEST_WRAPPING; level++) {
        uint32_t end = tree_end(tree, preorder++);
        while (preorder < end && tree_retained(tree, preorder) <= half)
            preorder = tree_end(tree, preorder);
        if (preorder == end)
            break;
        node_kind kind = node_kind_of(graph, node = tree_node(tree, preorder));
        if (kind == NODE_CLOSURE ||
            (kind == NODE_OBJECT && !starts_with(node_name(graph, node), "system / ")))
            return node;
    }
    return NO_NODE;
}

static bool path_avoids(const routes *routes, uint32_t node, uint32_t holder,
                        const uint64_t *avoided)
{
    const snapshot *snapshot = routes->snapshot;
    while (route_of(routes, node) > ROUTE_ROOT && node != holder &&
           !bits_have(avoided, snapshot->tree.preorders[node]))
        node = graph_source_of(&snapshot->graph, routes_last_edge(routes, node));
    return route_of(routes, node) == ROUTE_ROOT;
}

uint32_t holder_other_edge(const routes *routes, uint32_t node, const uint64_t *avoided)
{
    const snapshot *snapshot = routes->snapshot;
    const graph *graph = &snapshot->graph;
    const tree *tree = &snapshot->tree;
    uint32_t source = graph_source_of(graph, routes_last_edge(routes, node));
    uint32_t holder = holder_from(snapshot, tree->preorders[source]);
    if (holder == NO_NODE ||
        holder == holder_from(snapshot, tree_above(tree, tree->preorders[node])))
        return NO_EDGE;
    for (uint32_t edge = 0, tried = 0; edge < graph->edge_count && tried < MOST_REFERENCES;
         edge++) {
        if (graph->targets[edge] != node)
            continue;
        tried++;
        source = graph_source_of(graph, edge);
        if (rules_retain(&snapshot->rules, graph, source, edge) &&
            path_avoids(routes, source, holder, avoided))
            return edge;
    }
    return NO_EDGE;
}
