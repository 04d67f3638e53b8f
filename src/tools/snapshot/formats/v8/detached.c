#include "tools/snapshot/formats/v8/detached.h"

#include "containers/map.h"

#include <string.h>

enum {
    UNKNOWN,
    ATTACHED,
    DETACHED
};

typedef VECTOR(uint32_t) node_list;

/* Adds to `nodes` all that they reach and that have no state yet. */
static bool spread(graph *graph, node_list *nodes, uint8_t state)
{
    const unsigned barriers = 1 << EDGE_HIDDEN | 1 << EDGE_INVISIBLE | 1 << EDGE_WEAK;
    for (size_t at = 0; at < nodes->count; at++) {
        uint32_t node = nodes->items[at];
        FOR_EACH_EDGE (edge, graph, node) {
            uint32_t target = graph->targets[edge];
            if (barriers >> edge_kind_of(graph, edge) & 1 ||
                node_kind_of(graph, target) != NODE_NATIVE || graph->detachedness[target])
                continue;
            graph->detachedness[target] = state;
            if (!VECTOR_PUSH(nodes, target))
                return false;
        }
    }
    return true;
}

static bool rename_all(graph *graph, const node_list *nodes)
{
    map renamed = {0};
    text name = {0};
    bool has_memory = true;
    for (size_t at = 0; at < nodes->count && has_memory; at++) {
        uint32_t *index = &graph->node_names.low[nodes->items[at]];
        /* An added string is never the first, so its index is not zero. */
        if (!map_get(&renamed, *index)) {
            const char *old = string_at(&graph->strings, *index);
            name.count = 0;
            has_memory = text_append(&name, DETACHED_PREFIX, strlen(DETACHED_PREFIX)) &&
                         text_append(&name, old, strlen(old)) &&
                         map_put(&renamed, *index, graph->strings.starts.count) &&
                         string_table_add(&graph->strings, name.items, name.count);
        }
        *index = (uint32_t)map_get(&renamed, *index);
    }
    map_release(&renamed);
    free(name.items);
    return has_memory;
}

bool detached_rename(graph *graph)
{
    node_list attached = {0}, detached = {0};
    bool has_memory = true;
    for (uint32_t node = 0; node < graph->node_count && has_memory; node++) {
        uint8_t state = graph->detachedness[node];
        if ((state == ATTACHED || state == DETACHED) && node_kind_of(graph, node) == NODE_NATIVE)
            has_memory = VECTOR_PUSH(state == ATTACHED ? &attached : &detached, node);
    }
    has_memory = has_memory && spread(graph, &attached, ATTACHED) &&
                 spread(graph, &detached, DETACHED) && rename_all(graph, &detached);
    free(attached.items);
    free(detached.items);
    COLUMN_RELEASE(graph->detachedness, graph->node_count);
    return has_memory;
}
