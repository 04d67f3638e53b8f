#include "tools/snapshot/formats/v8/scripts.h"

enum {
    /* Many locations could lead to one node, so a search must not cover all of its edges. */
    FEW_EDGES = 256
};

/* Takes and gives NO_NODE. */
static uint32_t follow(const graph *graph, uint32_t node, const char *name, uint32_t most_edges)
{
    if (node == NO_NODE)
        return NO_NODE;
    FOR_EACH_EDGE (edge, graph, node) {
        if (edge - graph->first_edge[node] == most_edges)
            break;
        if (edge_kind_of(graph, edge) == EDGE_INTERNAL && !strcmp(edge_name(graph, edge), name))
            return graph->targets[edge];
    }
    return NO_NODE;
}

/* Up to node 20, a function that is being debugged has its script one step further on. */
static uint32_t script_of_function(const graph *graph, uint32_t function)
{
    uint32_t shared = follow(graph, function, "shared", FEW_EDGES);
    uint32_t between = follow(graph, shared, "script_or_debug_info", FEW_EDGES);
    uint32_t script = follow(graph, between == NO_NODE ? shared : between, "script", FEW_EDGES);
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

/* NO_NODE if it is unknown. A node is searched only once. */
static uint32_t find_script(const graph *graph, uint32_t node, uint64_t *searched)
{
    if (bits_have(searched, node))
        return NO_NODE;
    bits_add(searched, node);
    if (graph->origin.runtime == RUNTIME_OWN_WRITER)
        return follow(graph, node, "script", UINT32_MAX);
    return node_kind_of(graph, node) == NODE_CLOSURE ? script_of_function(graph, node) : NO_NODE;
}

bool v8_name_scripts(graph *graph, const uint32_t *script_nodes)
{
    uint64_t *searched;
    bool has_memory = COLUMN_CREATE(searched, bits_rows(graph->node_count));
    for (uint32_t at = 0; at < graph->location_count && has_memory; at++) {
        const script_location *each = &graph->locations[at];
        if (scripts_name(&graph->scripts, each->script))
            continue;
        bool is_given = script_nodes && script_nodes[at] != graph->root;
        uint32_t node = is_given ? script_nodes[at] : find_script(graph, each->node, searched);
        has_memory =
            node == NO_NODE || scripts_add(&graph->scripts, each->script, script_name(graph, node));
    }
    COLUMN_RELEASE(searched, bits_rows(graph->node_count));
    return has_memory;
}
