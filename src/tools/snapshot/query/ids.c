#include "tools/snapshot/query/ids.h"

#include "containers/keyed.h"

#include <string.h>

enum {
    /* V8 loses track of a few objects even within one process. */
    MOST_CLASHES = 50, /* one in so many */
    /* Some languages let an object change its class. */
    MOST_RENAMED = 4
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
