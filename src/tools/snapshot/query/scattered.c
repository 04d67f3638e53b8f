#include "tools/snapshot/query/scattered.h"

#include "containers/keyed.h"
#include "tools/snapshot/query/conventions.h"
#include "tools/snapshot/query/piles.h"

enum {
    LIKE_SIZE = 8 /* times more or less than the typical owner's */
};

typedef struct sized_owner {
    uint64_t size;
    uint64_t node;
} sized_owner;

static void clear(scattered *found, const tree *tree)
{
    found->members.count = 0;
    found->size = 0;
    found->example = NO_NODE;
    memset(found->held, 0, COLUMN_BYTES(found->held, bits_rows(tree->count)));
}

static void hold(scattered *found, const tree *tree, uint32_t node)
{
    bits_add(found->held, tree->preorders[node]);
    found->size += tree_shallow(tree, tree->preorders[node]);
}

static bool is_owner(const liveness *liveness, const conventions *conventions, uint32_t node)
{
    const graph *graph = &liveness->snapshot->graph;
    node_kind kind = node_kind_of(graph, node);
    if ((kind != NODE_HIDDEN && kind != NODE_SYNTHETIC) ||
        !name_list_begins((name_list){conventions->owner}, node_name(graph, node)))
        return false;
    return liveness->parents[node] != liveness->main_global;
}

/* Leaves each owner with the weight of what lies under it and under no nearer one. */
static bool list_owners(scattered *found, liveness *liveness)
{
    const snapshot *snapshot = liveness->snapshot;
    const conventions *conventions = conventions_of(snapshot);
    for (uint32_t at = 1; conventions->owner && at < liveness->count; at++)
        if (is_owner(liveness, conventions, liveness->order[at]) &&
            !VECTOR_PUSH(&found->members, liveness->order[at]))
            return false;
    if (found->members.count < FEWEST_IN_PILE)
        return true;
    memset(liveness->weights, 0, COLUMN_BYTES(liveness->weights, snapshot->tree.count));
    size_t left = found->members.count;
    for (uint32_t at = liveness->count; --at;) {
        uint32_t node = liveness->order[at];
        liveness->weights[node] += (float)snapshot_shallow(snapshot, node);
        if (left && found->members.items[left - 1] == node)
            left--;
        else
            liveness->weights[liveness->parents[node]] += liveness->weights[node];
    }
    return true;
}

/* As "(thread 71: Thread-3 (poll))" and "(thread 108: Thread-40 (poll))" do. */
static bool differ_in_digits(const char *name, const char *other)
{
    static const char digits[] = "0123456789";
    bool differ = strcmp(name, other) != 0;
    for (;; name++, other++) {
        name += strspn(name, digits);
        other += strspn(other, digits);
        if (*name != *other || !*name)
            return differ && *name == *other;
    }
}

/* The typical owner is the one that has the median byte. A smaller one of its series is kept, since
 * it may have only just started. */
static bool keep_like_owners(scattered *found, const liveness *liveness)
{
    const graph *graph = &liveness->snapshot->graph;
    const float *weights = liveness->weights;
    const char *series = "";
    size_t count = found->members.count, kept = 0;
    sized_owner *owners;
    if (!COLUMN_CREATE(owners, count))
        return false;
    uint64_t total = 0, typical = 0;
    for (size_t at = 0; at < count; at++) {
        uint32_t node = found->members.items[at];
        owners[at] = (sized_owner){(uint64_t)weights[node], node};
        total += owners[at].size;
    }
    bool has_memory = keyed_sort(owners, count, sizeof *owners);
    for (uint64_t at = 0, sum = 0; at < count && 2 * sum < total; at++) {
        sum += typical = owners[at].size;
        series = node_name(graph, (uint32_t)owners[at].node);
    }
    COLUMN_RELEASE(owners, count);
    for (size_t at = 0; at < count; at++) {
        uint32_t node = found->members.items[at];
        uint64_t size = (uint64_t)weights[node];
        if (size / LIKE_SIZE < typical &&
            (size > typical / LIKE_SIZE || differ_in_digits(node_name(graph, node), series)))
            found->members.items[kept++] = node;
        found->example = size == typical && found->example == NO_NODE ? node : found->example;
    }
    found->members.count = kept;
    return has_memory;
}

static bool hold_what_owners_free(scattered *found, liveness *liveness)
{
    const tree *tree = &liveness->snapshot->tree;
    uint64_t *was_alive;
    if (!COLUMN_CREATE(was_alive, bits_rows(tree->count)))
        return false;
    memcpy(was_alive, liveness->alive, COLUMN_BYTES(was_alive, bits_rows(tree->count)));
    for (size_t at = 0; at < found->members.count; at++) {
        liveness_cut_all(liveness, found->members.items[at]);
        hold(found, tree, found->members.items[at]);
    }
    liveness_walk(liveness);
    for (uint32_t node = 0; node < tree->count; node++)
        if (bits_have(was_alive, node) && !bits_have(liveness->alive, node) &&
            !bits_have(found->held, tree->preorders[node]))
            hold(found, tree, node);
    COLUMN_RELEASE(was_alive, bits_rows(tree->count));
    return true;
}

bool scattered_find_owners(scattered *found, liveness *liveness)
{
    clear(found, &liveness->snapshot->tree);
    liveness_restore(liveness);
    if (!list_owners(found, liveness))
        return false;
    found->owner_count = (uint32_t)found->members.count;
    if (found->members.count >= FEWEST_IN_PILE && !keep_like_owners(found, liveness))
        return false;
    if (found->members.count >= FEWEST_IN_PILE)
        return hold_what_owners_free(found, liveness);
    found->members.count = 0;
    return true;
}

static void weigh_unexplained(scattered *found, liveness *liveness, const uint64_t *explained)
{
    const tree *tree = &liveness->snapshot->tree;
    liveness_restore(liveness);
    for (size_t row = 0; row <= bits_rows(tree->count); row++)
        found->held[row] = ~explained[row];
    liveness_weigh(liveness, found->held);
    clear(found, tree);
}

static void hold_descendants(scattered *found, const liveness *liveness, const uint64_t *explained)
{
    const tree *tree = &liveness->snapshot->tree;
    for (uint32_t at = 1; at < liveness->count; at++) {
        uint32_t node = liveness->order[at];
        if (bits_have(found->held, tree->preorders[liveness->parents[node]]) &&
            !bits_have(explained, tree->preorders[node]))
            hold(found, tree, node);
    }
}

static bool is_item(const liveness *liveness, const routes *routes, uint32_t node, uint32_t edge)
{
    return liveness_descends(liveness, node, edge) &&
           liveness->weights[liveness->snapshot->graph.targets[edge]] > 0 &&
           routes_is_any_field(routes, edge);
}

/* The bytes under a node's items, or 0 if a few of those have most of them. */
static double weigh_items(const liveness *liveness, const routes *routes, uint32_t node)
{
    const graph *graph = &liveness->snapshot->graph;
    node_kind kind = node_kind_of(graph, node);
    if (kind != NODE_OBJECT && kind != NODE_ARRAY && kind != NODE_OTHER)
        return 0;
    double sum = 0, squares = 0;
    FOR_EACH_EDGE (edge, graph, node) {
        double weight =
            is_item(liveness, routes, node, edge) ? liveness->weights[graph->targets[edge]] : 0;
        sum += weight;
        squares += weight * weight;
    }
    return sum * sum > squares * (FEWEST_IN_PILE - 1) ? sum : 0;
}

static bool hold_items(scattered *found, const liveness *liveness, const routes *routes,
                       uint32_t collection, const uint64_t *explained)
{
    const graph *graph = &liveness->snapshot->graph;
    const tree *tree = &liveness->snapshot->tree;
    FOR_EACH_EDGE (edge, graph, collection) {
        uint32_t node = graph->targets[edge];
        if (!is_item(liveness, routes, collection, edge) ||
            bits_have(found->held, tree->preorders[node]))
            continue;
        hold(found, tree, node);
        if (!VECTOR_PUSH(&found->members, node))
            return false;
    }
    found->example = *found->members.items;
    hold_descendants(found, liveness, explained);
    return true;
}

bool scattered_find_items(scattered *found, liveness *liveness, const routes *routes,
                          const uint64_t *explained, uint64_t least)
{
    weigh_unexplained(found, liveness, explained);
    uint32_t best = NO_NODE;
    double most = (double)least - 1;
    for (uint32_t at = 1; at < liveness->count; at++) {
        uint32_t node = liveness->order[at];
        double weight = liveness->weights[node] > most ? weigh_items(liveness, routes, node) : 0;
        best = weight > most ? node : best;
        most = weight > most ? weight : most;
    }
    return best == NO_NODE || hold_items(found, liveness, routes, best, explained);
}

/* Goes back along the heaviest path, for as long as it sheds its weight in small parts. Returns the
 * index where that stretch starts, and the node that sheds most in it. */
static size_t find_even_stretch(const scattered *found, const float *weights, uint32_t *link)
{
    const uint32_t *nodes = found->members.items;
    size_t start = found->members.count;
    float below = 0, most = 0;
    uint32_t shedder = NO_NODE;
    for (size_t at = found->members.count; at--; below = weights[nodes[at]]) {
        if (weights[nodes[at]] - below > most)
            most = weights[shedder = nodes[at]] - below;
        if (most * (FEWEST_IN_PILE - 1) < weights[nodes[at]]) {
            start = at;
            *link = shedder;
        }
    }
    return start;
}

bool scattered_find_chain(scattered *found, liveness *liveness, const uint64_t *explained)
{
    const snapshot *snapshot = liveness->snapshot;
    const graph *graph = &snapshot->graph;
    weigh_unexplained(found, liveness, explained);
    for (uint32_t edge = liveness_heaviest(liveness, graph->root); edge != NO_EDGE;
         edge = liveness_heaviest(liveness, graph->targets[edge]))
        if (!VECTOR_PUSH(&found->members, graph->targets[edge]))
            return false;
    uint32_t link = NO_NODE, *nodes = found->members.items;
    size_t kept = 0;
    for (size_t at = find_even_stretch(found, liveness->weights, &link); at < found->members.count;
         at++)
        if (class_of(&snapshot->classes, nodes[at]) == class_of(&snapshot->classes, link))
            nodes[kept++] = nodes[at];
    found->members.count = kept < FEWEST_IN_PILE ? 0 : kept;
    if (found->members.count) {
        hold(found, &snapshot->tree, found->example = *nodes);
        hold_descendants(found, liveness, explained);
    }
    return true;
}
