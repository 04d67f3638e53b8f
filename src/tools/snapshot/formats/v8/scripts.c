#include "tools/snapshot/formats/v8/scripts.h"

enum {
    /* A file could give one node many locations, so a search must not cover all of its edges. */
    MOST_EDGES_SEARCHED = 256
};

/* Takes and gives NO_NODE. */
static uint32_t follow(const graph *graph, uint32_t node, const char *name)
{
    if (node == NO_NODE)
        return NO_NODE;
    FOR_EACH_EDGE (edge, graph, node) {
        if (edge - graph->first_edge[node] == MOST_EDGES_SEARCHED)
            break;
        if (edge_kind_of(graph, edge) == EDGE_INTERNAL && !strcmp(edge_name(graph, edge), name))
            return graph->targets[edge];
    }
    return NO_NODE;
}

/* Up to node 20, a function that is being debugged has its script one step further on. */
static uint32_t script_of_function(const graph *graph, uint32_t function)
{
    uint32_t shared = follow(graph, function, "shared");
    uint32_t between = follow(graph, shared, "script_or_debug_info");
    uint32_t script = follow(graph, between == NO_NODE ? shared : between, "script");
    return script == NO_NODE ? between : script;
}

/* Some versions of V8 put the node's type before the name, or in place of one that is empty. */
static const char *script_name(const graph *graph, uint32_t node)
{
    static const char type[] = "system / Script", separator[] = " / ";
    const char *name = node_name(graph, node);
    if (strncmp(name, type, strlen(type)) != 0)
        return name;
    name += strlen(type);
    return strncmp(name, separator, strlen(separator)) ? "" : name + strlen(separator);
}

bool v8_name_scripts(graph *graph, const uint32_t *script_nodes)
{
    const char *last_name = NULL;
    for (uint32_t at = 0; at < graph->location_count; at++) {
        const script_location *each = &graph->locations[at];
        if (!at || each->script != each[-1].script || !last_name)
            last_name = scripts_name(&graph->scripts, each->script);
        if (last_name)
            continue;
        uint32_t node = script_nodes ? script_nodes[at] : graph->root;
        if (node == graph->root && node_kind_of(graph, each->node) == NODE_CLOSURE)
            node = script_of_function(graph, each->node);
        if (node != NO_NODE && node != graph->root &&
            !scripts_add(&graph->scripts, each->script, script_name(graph, node)))
            return false;
    }
    return true;
}
