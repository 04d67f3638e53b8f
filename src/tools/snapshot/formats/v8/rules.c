#include "tools/snapshot/formats/v8/rules.h"

#include "tools/snapshot/formats/v8/pair_names.h"

#include <string.h>

/* What a string means to the rules. Each is looked at once, however many edges it names. */
typedef enum meaning {
    MEANS_NOTHING,
    MEANS_PAIR,
    MEANS_NATIVE_CONTEXT,
    MEANS_DESCRIPTORS,
    MEANS_STRING_DATA,
    MEANS_DOCUMENT_TREES
} meaning;

typedef struct marker {
    rules *rules;
    graph *graph;
    uint8_t *meanings;
    uint32_t source; /* of the last paired edge */
} marker;

static meaning meaning_of(const char *name)
{
    if (*name == 's')
        return !strcmp(name, "system / NativeContext")        ? MEANS_NATIVE_CONTEXT
               : !strcmp(name, "system / ExternalStringData") ? MEANS_STRING_DATA
                                                              : MEANS_NOTHING;
    if (*name == '(')
        return !strcmp(name, "(map descriptors)")      ? MEANS_DESCRIPTORS
               : !strcmp(name, "(Document DOM trees)") ? MEANS_DOCUMENT_TREES
                                                       : MEANS_NOTHING;
    return pairs_is_name(name) ? MEANS_PAIR : MEANS_NOTHING;
}

/* The key's edge says more than the table's, so it is the one that retains. */
static bool mark_pair(marker *marker, uint32_t edge)
{
    graph *graph = marker->graph;
    while (graph->first_edge[marker->source + 1] <= edge)
        marker->source++;
    if (pairs_table_id(string_at(&graph->strings, graph->edge_names.low[edge])) ==
        wide_get(&graph->ids, marker->source))
        graph->edge_traits[edge] |= EDGE_NOT_RETAINING;
    graph->edge_traits[edge] |= EDGE_PAIRED;
    return pairs_add(&marker->rules->pairs, edge);
}

/* Maps share descriptor arrays, so a descriptor's value need not belong to the map at hand. */
static void mark_descriptors(graph *graph, uint32_t node)
{
    FOR_EACH_EDGE (edge, graph, node) {
        const char *name = edge_name(graph, edge);
        long long index = name ? strtoll(name, NULL, 10) : graph->edge_names.low[edge];
        graph->edge_traits[edge] &= (uint8_t)~EDGE_PAIRED;
        if (index >= 2 && index % 3 == 1)
            graph->edge_traits[edge] |= EDGE_NOT_FOLLOWED;
    }
}

static void mark_native_context(graph *graph, uint32_t node)
{
    FOR_EACH_EDGE (edge, graph, node) {
        const char *name = edge_name(graph, edge);
        if (name && !strcmp(name, "sloppy_function_map"))
            graph->edge_traits[edge] |= EDGE_NOT_FOLLOWED;
    }
}

static bool mark_edges(marker *marker)
{
    static const uint8_t marks[KIND_MASK + 1] = {
        [EDGE_WEAK] = EDGE_NOT_RETAINING | EDGE_NOT_FOLLOWED, [EDGE_SHORTCUT] = EDGE_NOT_RETAINING};
    graph *graph = marker->graph;
    uint8_t *traits = graph->edge_traits;
    const uint8_t *meanings = marker->meanings;
    const uint32_t *names = graph->edge_names.low;
    for (uint32_t edge = 0, count = graph->edge_count; edge < count; edge++) {
        uint8_t kind = traits[edge];
        traits[edge] = kind | marks[kind];
        /* The spare row means nothing. */
        size_t name = kind == EDGE_INTERNAL ? names[edge] : graph->strings.starts.count;
        if (meanings[name] == MEANS_PAIR && !mark_pair(marker, edge))
            return false;
    }
    return true;
}

static void mark_nodes(marker *marker)
{
    graph *graph = marker->graph;
    for (uint32_t node = 0; node < graph->node_count; node++) {
        node_kind kind = node_kind_of(graph, node);
        if (kind != NODE_HIDDEN && kind != NODE_ARRAY && kind != NODE_NATIVE)
            continue;
        meaning meaning = marker->meanings[graph->node_names.low[node]];
        if (kind != NODE_NATIVE || meaning == MEANS_STRING_DATA)
            graph->node_traits[node] |= NODE_OWNABLE;
        if (kind == NODE_ARRAY && meaning == MEANS_DESCRIPTORS)
            mark_descriptors(graph, node);
        if (kind == NODE_HIDDEN && meaning == MEANS_NATIVE_CONTEXT)
            mark_native_context(graph, node);
    }
}

/* The root's shortcuts are to the program's global objects, and do retain them. */
static void mark_roots(marker *marker)
{
    graph *graph = marker->graph;
    FOR_EACH_EDGE (edge, graph, graph->root) {
        uint32_t target = graph->targets[edge];
        if (edge_kind_of(graph, edge) == EDGE_SHORTCUT)
            graph->edge_traits[edge] &= (uint8_t)~EDGE_NOT_RETAINING;
        if (node_kind_of(graph, target) != NODE_SYNTHETIC ||
            marker->meanings[graph->node_names.low[target]] == MEANS_DOCUMENT_TREES) {
            graph->node_traits[target] |= NODE_USER_ROOT;
            marker->rules->has_user_roots = true;
        }
    }
}

bool v8_mark_rules(rules *rules, graph *graph)
{
    marker marker = {.rules = rules, .graph = graph};
    size_t string_count = graph->strings.starts.count;
    if (!COLUMN_CREATE(marker.meanings, string_count))
        return false;
    for (size_t string = 0; string < string_count; string++)
        marker.meanings[string] = (uint8_t)meaning_of(string_at(&graph->strings, string));
    bool has_memory = mark_edges(&marker) && pairs_join(&rules->pairs, graph);
    mark_nodes(&marker);
    mark_roots(&marker);
    /* A file with no user roots is one of the runtime's internals, and is left as it is. */
    rules->has_owned_sizes = rules->has_user_roots;
    COLUMN_RELEASE(marker.meanings, string_count);
    return has_memory;
}

static bool opens_page(const graph *graph, uint32_t edge)
{
    const uint8_t document_trees = NODE_SYNTHETIC | NODE_USER_ROOT;
    return edge_kind_of(graph, edge) == EDGE_SHORTCUT ||
           (edge_kind_of(graph, edge) == EDGE_ELEMENT &&
            graph->node_traits[graph->targets[edge]] == document_trees);
}

bool v8_find_page(rules *rules, const graph *graph)
{
    return rules_find_page(rules, graph, opens_page);
}
