/* Storage goes from no owner to one, and from one to several, so it is visited at most twice. */
#include "tools/snapshot/owners.h"

/* An owner is stored as its node plus one. */
#define NO_OWNER 0
#define SEVERAL_OWNERS UINT32_MAX

/* Every edge's target is looked up, and a set stays in the cache where the traits do not. */
static void find_storage(const graph *graph, uint64_t *storage)
{
    for (uint32_t node = 0; node < graph->node_count; node++)
        if (graph->node_traits[node] & NODE_OWNABLE)
            bits_add(storage, node);
}

static void claim_from(const graph *graph, const uint64_t *storage, uint32_t node, uint32_t *owners,
                       uint32_t *pending)
{
    size_t count = 0;
    for (uint32_t owner = node + 1;; owner = owners[node]) {
        FOR_EACH_EDGE (edge, graph, node) {
            uint32_t target = graph->targets[edge];
            if (!bits_have(storage, target) || owners[target] == SEVERAL_OWNERS ||
                owners[target] == owner || edge_kind_of(graph, edge) == EDGE_WEAK)
                continue;
            owners[target] = owners[target] == NO_OWNER ? owner : SEVERAL_OWNERS;
            pending[count++] = target;
        }
        if (!count)
            return;
        node = pending[--count];
    }
}

static void move_sizes(const graph *graph, const uint32_t *owners)
{
    const wide_column *sizes = &graph->sizes;
    for (uint32_t node = 0; node < graph->node_count; node++) {
        if (owners[node] == NO_OWNER || owners[node] == SEVERAL_OWNERS)
            continue;
        uint32_t owner = owners[node] - 1;
        if (owner == graph->root || node_kind_of(graph, owner) == NODE_SYNTHETIC)
            continue;
        wide_set(sizes, owner, wide_get(sizes, owner) + wide_get(sizes, node));
        wide_set(sizes, node, 0);
    }
}

bool owners_move_sizes(const graph *graph, const rules *rules)
{
    if (!rules->has_owned_sizes)
        return true;
    size_t count = graph->node_count;
    uint32_t *owners = NULL, *pending = NULL;
    uint64_t *storage = NULL;
    bool has_memory = COLUMN_CREATE(owners, count) && COLUMN_CREATE(pending, 2 * count) &&
                      COLUMN_CREATE(storage, bits_rows(count));
    if (has_memory)
        find_storage(graph, storage);
    for (uint32_t node = 0; node < count && has_memory; node++)
        if (!bits_have(storage, node))
            claim_from(graph, storage, node, owners, pending);
    if (has_memory)
        move_sizes(graph, owners);
    COLUMN_RELEASE(owners, count);
    COLUMN_RELEASE(pending, 2 * count);
    COLUMN_RELEASE(storage, bits_rows(count));
    return has_memory;
}
