#include "tools/snapshot/query/ids.h"

#include "containers/keyed.h"

#include <string.h>

enum {
    /* V8 loses track of a few objects even within one process. */
    MOST_CLASHES = 50, /* one in so many */
    /* Some languages let an object change its class. */
    MOST_RENAMED = 4,
    /* A runtime has more built-in functions than this, and they last. */
    FEWEST_BUILT_IN = 100
};

typedef struct id_entry {
    uint64_t id;
    uint64_t node;
} id_entry;

uint32_t ids_find(const snapshot *snapshot, uint64_t id)
{
    for (uint32_t node = 0; node < snapshot->graph.node_count; node++)
        if (wide_get(&snapshot->graph.ids, node) == id)
            return node;
    return NO_NODE;
}

static bool sort_ids(const graph *graph, id_entry **entries)
{
    if (!COLUMN_CREATE(*entries, graph->node_count))
        return false;
    for (uint32_t node = 0; node < graph->node_count; node++)
        (*entries)[node] = (id_entry){wide_get(&graph->ids, node), node};
    return keyed_sort(*entries, graph->node_count, sizeof(id_entry));
}

bool ids_match(const snapshot *earlier, const snapshot *later, uint32_t *matches)
{
    uint32_t old_count = earlier->graph.node_count, new_count = later->graph.node_count;
    id_entry *old = NULL, *new = NULL;
    bool has_memory = sort_ids(&earlier->graph, &old) && sort_ids(&later->graph, &new);
    for (uint32_t at = 0, next = 0; at < new_count && has_memory; at++) {
        while (next < old_count && old[next].id < new[at].id)
            next++;
        bool is_same = next < old_count && old[next].id == new[at].id;
        matches[new[at].node] = is_same ? (uint32_t)old[next++].node : NO_NODE;
    }
    COLUMN_RELEASE(old, old_count);
    COLUMN_RELEASE(new, new_count);
    return has_memory;
}

bool ids_clash(const snapshot *earlier, const snapshot *later, const uint32_t *matches)
{
    uint64_t shared = 0, clashes = 0, renamed = 0;
    for (uint32_t node = 0; node < later->graph.node_count; node++) {
        node_kind kind = node_kind_of(&later->graph, node);
        if (matches[node] == NO_NODE || (kind != NODE_OBJECT && kind != NODE_CLOSURE))
            continue;
        shared++;
        clashes += node_kind_of(&earlier->graph, matches[node]) != kind;
        renamed +=
            strcmp(node_name(&earlier->graph, matches[node]), node_name(&later->graph, node)) != 0;
    }
    return clashes * MOST_CLASHES > shared || renamed * MOST_RENAMED > shared;
}

/* Lasting ids have gaps where objects have died. */
static bool has_no_gaps(const graph *graph)
{
    uint64_t least = UINT64_MAX, most = 0, parities = 0;
    for (uint32_t node = 0; node < graph->node_count; node++) {
        uint64_t id = wide_get(&graph->ids, node);
        least = id < least ? id : least;
        most = id > most ? id : most;
        parities |= 1 + id % 2;
    }
    return (most - least) / (parities == 3 ? 1 : 2) < graph->node_count;
}

static uint32_t count_functions(const graph *graph, const uint32_t *matches)
{
    uint32_t count = 0;
    for (uint32_t node = 0; node < graph->node_count; node++)
        count +=
            node_kind_of(graph, node) == NODE_CLOSURE && (!matches || matches[node] != NO_NODE);
    return count;
}

/* Bun goes on counting where its last snapshot stopped, so that nothing seems to last. */
static bool share_nothing(const graph *earlier, const graph *later, const uint32_t *matches)
{
    return count_functions(earlier, NULL) >= FEWEST_BUILT_IN &&
           count_functions(later, NULL) >= FEWEST_BUILT_IN &&
           count_functions(later, matches) < FEWEST_BUILT_IN / 10;
}

/* A string cannot change, so two texts under one id are two strings. V8 itself does that now and
 * then, when a new string gets the address of a dead one. */
bool ids_are_renumbered(const snapshot *earlier, const snapshot *later, const uint32_t *matches)
{
    uint64_t shared = 0, changed = 0;
    for (uint32_t node = 0; node < later->graph.node_count; node++) {
        if (matches[node] == NO_NODE || node_kind_of(&later->graph, node) != NODE_STRING)
            continue;
        shared++;
        changed +=
            strcmp(node_name(&earlier->graph, matches[node]), node_name(&later->graph, node)) != 0;
    }
    return changed * MOST_RENAMED > shared ||
           share_nothing(&earlier->graph, &later->graph, matches) ||
           (changed && has_no_gaps(&earlier->graph) && has_no_gaps(&later->graph));
}

/* The embedder's nodes are numbered apart. */
static bool is_in_heap(const graph *graph, uint32_t node)
{
    return node_kind_of(graph, node) != NODE_NATIVE && node_kind_of(graph, node) != NODE_SYNTHETIC;
}

static uint64_t newest_id(const graph *graph)
{
    uint64_t newest = 0;
    for (uint32_t node = 0; node < graph->node_count; node++)
        if (is_in_heap(graph, node) && wide_get(&graph->ids, node) > newest)
            newest = wide_get(&graph->ids, node);
    return newest;
}

/* V8 counts its ids up. So an object that only the later snapshot has must have a higher id than
 * all in the earlier one. */
bool ids_show_reversal(const snapshot *first, const snapshot *second, bool *is_reversed)
{
    const graph *graph = &second->graph;
    *is_reversed = false;
    if (graph->origin.runtime != RUNTIME_V8 || newest_id(graph) >= newest_id(&first->graph))
        return true;
    uint32_t *matches;
    bool has_memory =
        COLUMN_CREATE(matches, graph->node_count) && ids_match(first, second, matches);
    for (uint32_t node = 0; has_memory && node < graph->node_count; node++)
        *is_reversed |= matches[node] == NO_NODE && is_in_heap(graph, node);
    COLUMN_RELEASE(matches, graph->node_count);
    return has_memory;
}
