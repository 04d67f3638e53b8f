#include "tools/snapshot/query/python_threads.h"

#include "tools/snapshot/query/conventions.h"

typedef struct thread_search {
    const graph *graph;
    uint64_t *edges;
    /* Sets of nodes. */
    uint64_t *in_frames;
    uint64_t *threads;
    uint64_t *arguments;
} thread_search;

/* The target of a node's edge of that name. The node and the result may be NO_NODE. */
static uint32_t field_of(const graph *graph, uint32_t node, const char *name)
{
    if (node == NO_NODE)
        return NO_NODE;
    FOR_EACH_EDGE (edge, graph, node)
        if (name_list_has((name_list){name}, edge_name(graph, edge)))
            return graph->targets[edge];
    return NO_NODE;
}

static void add_variables(thread_search *search, uint32_t thread)
{
    const graph *graph = search->graph;
    FOR_EACH_EDGE (edge, graph, thread)
        FOR_EACH_EDGE (variable, graph, graph->targets[edge])
            if (edge_kind_of(graph, variable) == EDGE_CONTEXT)
                bits_add(search->in_frames, graph->targets[variable]);
}

static bool is_item(const graph *graph, uint32_t edge)
{
    return edge_kind_of(graph, edge) == EDGE_ELEMENT || edge_kind_of(graph, edge) == EDGE_PROPERTY;
}

static void add_arguments(thread_search *search, uint32_t collection)
{
    const graph *graph = search->graph;
    if (collection == NO_NODE)
        return;
    FOR_EACH_EDGE (edge, graph, collection)
        if (is_item(graph, edge))
            bits_add(search->arguments, graph->targets[edge]);
}

/* The call `target(*args, **kwargs)` copies those into a tuple, a dict and an array, which C
 * holds. */
static bool is_held_by_call(const thread_search *search, uint32_t node)
{
    const graph *graph = search->graph;
    bool has_items = false;
    if (bits_have(search->arguments, node))
        return true;
    if (!name_list_has((name_list){"tuple", "dict"}, node_name(graph, node)))
        return false;
    FOR_EACH_EDGE (edge, graph, node) {
        if (is_item(graph, edge) && !bits_have(search->arguments, graph->targets[edge]))
            return false;
        has_items |= is_item(graph, edge);
    }
    return has_items;
}

static void mark_table(thread_search *search, uint32_t table)
{
    const graph *graph = search->graph;
    FOR_EACH_EDGE (edge, graph, table)
        if (bits_have(search->in_frames, graph->targets[edge]) &&
            edge_kind_of(graph, edge) == EDGE_PROPERTY) {
            bits_add(search->threads, graph->targets[edge]);
            add_arguments(search, field_of(graph, graph->targets[edge], "_args"));
            add_arguments(search, field_of(graph, graph->targets[edge], "_kwargs"));
            bits_add(search->edges, edge);
        }
}

static void mark_native_roots(thread_search *search, uint32_t roots)
{
    const graph *graph = search->graph;
    FOR_EACH_EDGE (edge, graph, roots) {
        uint32_t bound = field_of(graph, graph->targets[edge], "__self__");
        if (bits_have(search->threads, bound == NO_NODE ? graph->targets[edge] : bound) ||
            is_held_by_call(search, graph->targets[edge]))
            bits_add(search->edges, edge);
    }
}

bool python_threads_mark_edges(uint64_t *edges, const snapshot *snapshot)
{
    const graph *graph = &snapshot->graph;
    uint32_t first = graph->first_edge[graph->root];
    if (graph->origin.runtime != RUNTIME_OWN_WRITER || first == graph->first_edge[graph->root + 1])
        return true;
    uint32_t roots = graph->targets[first], native = field_of(graph, roots, "C");
    uint32_t table = field_of(graph, field_of(graph, roots, "threading"), "_active");
    if (table == NO_NODE || native == NO_NODE)
        return true;
    thread_search search = {.graph = graph};
    search.edges = edges;
    bool has_memory = COLUMN_CREATE(search.in_frames, bits_rows(graph->node_count)) &&
                      COLUMN_CREATE(search.threads, bits_rows(graph->node_count)) &&
                      COLUMN_CREATE(search.arguments, bits_rows(graph->node_count));
    if (has_memory) {
        const name_list thread = {conventions_of(snapshot)->owner};
        FOR_EACH_EDGE (edge, graph, roots)
            if (node_is_listed(snapshot, graph->targets[edge], thread))
                add_variables(&search, graph->targets[edge]);
        mark_table(&search, table);
        mark_native_roots(&search, native);
    }
    COLUMN_RELEASE(search.in_frames, bits_rows(graph->node_count));
    COLUMN_RELEASE(search.threads, bits_rows(graph->node_count));
    COLUMN_RELEASE(search.arguments, bits_rows(graph->node_count));
    return has_memory;
}
