#include "tools/snapshot/rules.h"

#include "tools/snapshot/name_set.h"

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
    name_set pairs;
} marker;

static const char digits[] = "0123456789";

/* Steps back over `before`, some digits and `after`. NULL if the text does not end so. */
static const char *before_number(const char *start, const char *end, const char *before,
                                 const char *after)
{
    if (!end || (size_t)(end - start) < strlen(after) ||
        memcmp(end - strlen(after), after, strlen(after)) != 0)
        return NULL;
    const char *number_end = end - strlen(after), *at = number_end;
    while (at > start && at[-1] >= '0' && at[-1] <= '9')
        at--;
    if (at == number_end || (size_t)(at - start) < strlen(before))
        return NULL;
    at -= strlen(before);
    return memcmp(at, before, strlen(before)) ? NULL : at;
}

/* V8 names both edges `N / part of key (KEY @ID) -> value (VALUE @ID) pair in WeakMap (table @ID)`,
 * on one line, each with an N of its own. */
static bool names_pair(const char *name)
{
    static const char opening[] = " / part of key (", arrow[] = ") -> value (";
    const char *key = name;
    while (*key >= '0' && *key <= '9')
        key++;
    if (key == name || *key != ' ' || strncmp(key, opening, strlen(opening)) != 0)
        return false;
    key += strlen(opening);
    const char *end = before_number(key, key + strlen(key), " pair in WeakMap (table @", ")");
    end = before_number(key, end, " @", ")");
    if (!end || strpbrk(key, "\n\r") || strstr(key, "\u2028") || strstr(key, "\u2029"))
        return false;
    for (const char *at = key; (at = strstr(at, arrow)) && at + strlen(arrow) <= end; at++)
        if (before_number(key, at, " @", ""))
            return true;
    return false;
}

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
    return names_pair(name) ? MEANS_PAIR : MEANS_NOTHING;
}

/* The key's edge says more than the table's, so it is the one that retains. */
static bool mark_pair(marker *marker, uint32_t node, uint32_t edge)
{
    graph *graph = marker->graph;
    const char *name = string_at(&graph->strings, graph->edge_names[edge]);
    name += strspn(name, digits);
    if (strtoull(strrchr(name, '@') + 1, NULL, 10) == wide_get(&graph->ids, node))
        graph->edge_traits[edge] |= EDGE_NOT_RETAINING;
    graph->edge_traits[edge] |= EDGE_PAIRED;
    uint32_t pair = name_set_add(&marker->pairs, name, strlen(name));
    return pair != NO_NAME && VECTOR_PUSH(&marker->rules->paired, (paired_edge){edge, pair});
}

/* Maps share descriptor arrays, so a descriptor's value need not belong to the map at hand. */
static void mark_descriptors(graph *graph, uint32_t node)
{
    FOR_EACH_EDGE (edge, graph, node) {
        const char *name = edge_name(graph, edge);
        long long index = name ? strtoll(name, NULL, 10) : graph->edge_names[edge];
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
    const uint32_t *names = graph->edge_names;
    for (uint32_t edge = 0, count = graph->edge_count; edge < count; edge++) {
        uint8_t kind = traits[edge];
        traits[edge] = kind | marks[kind];
        /* The spare row means nothing. */
        size_t name = kind == EDGE_INTERNAL ? names[edge] : graph->strings.starts.count;
        if (meanings[name] == MEANS_PAIR && !mark_pair(marker, graph_source_of(graph, edge), edge))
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
        meaning meaning = marker->meanings[graph->node_names[node]];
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
            marker->meanings[graph->node_names[target]] == MEANS_DOCUMENT_TREES) {
            graph->node_traits[target] |= NODE_USER_ROOT;
            marker->rules->has_user_roots = true;
        }
    }
}

bool rules_mark(rules *rules, graph *graph)
{
    marker marker = {.rules = rules, .graph = graph};
    size_t string_count = graph->strings.starts.count;
    if (!COLUMN_CREATE(marker.meanings, string_count))
        return false;
    for (size_t string = 0; string < string_count; string++)
        marker.meanings[string] = (uint8_t)meaning_of(string_at(&graph->strings, string));
    bool has_memory = mark_edges(&marker);
    mark_nodes(&marker);
    mark_roots(&marker);
    rules->pair_count = name_set_count(&marker.pairs);
    name_set_release(&marker.pairs);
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

bool rules_find_page(rules *rules, const graph *graph)
{
    uint32_t *pending, count = 0;
    if (!COLUMN_CREATE(rules->page, bits_rows(graph->node_count)) ||
        !COLUMN_CREATE(pending, graph->node_count))
        return false;
    uint64_t *page = rules->page;
    FOR_EACH_EDGE (edge, graph, graph->root)
        if (opens_page(graph, edge) && !bits_have(page, graph->targets[edge]))
            bits_add(page, pending[count++] = graph->targets[edge]);
    while (count) {
        uint32_t node = pending[--count];
        FOR_EACH_EDGE (edge, graph, node)
            if (!bits_have(page, graph->targets[edge]) && edge_kind_of(graph, edge) != EDGE_WEAK)
                bits_add(page, pending[count++] = graph->targets[edge]);
    }
    COLUMN_RELEASE(pending, graph->node_count);
    return true;
}

uint32_t rules_pair_of(const rules *rules, uint32_t edge)
{
    size_t low = 0, high = rules->paired.count;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        *(rules->paired.items[middle].edge <= edge ? &low : &high) = middle;
    }
    return rules->paired.items[low].pair;
}

void rules_release(rules *rules, const graph *graph)
{
    free(rules->paired.items);
    COLUMN_RELEASE(rules->page, bits_rows(graph->node_count));
}
