#include "tools/snapshot/query/liveness.h"

#include "tools/snapshot/query/conventions.h"
#include "tools/snapshot/query/python_threads.h"

static bool is_strong(const liveness *liveness, uint32_t edge)
{
    uint8_t marks = liveness->snapshot->graph.edge_traits[edge];
    return (marks & (EDGE_NOT_RETAINING | EDGE_PAIRED)) != EDGE_NOT_RETAINING &&
           !bits_have(liveness->cut, edge);
}

static void reach(liveness *liveness, uint32_t parent, uint32_t node)
{
    bits_add(liveness->alive, node);
    liveness->parents[node] = parent;
    liveness->order[liveness->count++] = node;
}

/* A weak map's value needs both the map and the key. One of them usually serves many values and
 * is meant to last, so the value is put down to the one with fewer references. */
static void meet_pair(liveness *liveness, uint32_t source, uint32_t edge)
{
    const graph *graph = &liveness->snapshot->graph;
    uint32_t *first = &liveness->first_met[pairs_of(&liveness->snapshot->rules.pairs, edge)];
    if (!*first) {
        *first = edge + 1;
        return;
    }
    uint32_t other = graph_source_of(graph, *first - 1), value = graph->targets[edge];
    /* In a damaged file the two may lead to different nodes. */
    bool is_others = graph->targets[*first - 1] == value &&
                     node_edge_count(graph, other) < node_edge_count(graph, source);
    reach(liveness, is_others ? other : source, value);
}

/* Expands the nodes of `order` from `at` on. */
static void spread(liveness *liveness, uint32_t at)
{
    const graph *graph = &liveness->snapshot->graph;
    for (; at < liveness->count; at++) {
        graph_prefetch_queue(graph, liveness->order, at, liveness->count);
        uint32_t node = liveness->order[at];
        FOR_EACH_EDGE (edge, graph, node) {
            if (bits_have(liveness->alive, graph->targets[edge]) || !is_strong(liveness, edge))
                continue;
            if (graph->edge_traits[edge] & EDGE_PAIRED)
                meet_pair(liveness, node, edge);
            else
                reach(liveness, node, graph->targets[edge]);
        }
    }
}

/* Paths start at the program's own roots if they can. A thread is the last choice, since it often
 * has at hand what a named field holds. */
typedef enum root_rank {
    RANK_PROGRAM,
    RANK_RUNTIME,
    RANK_THREAD
} root_rank;

static root_rank rank_of(const snapshot *snapshot, uint32_t node)
{
    if (node_is_listed(snapshot, node, (name_list){conventions_of(snapshot)->owner}))
        return RANK_THREAD;
    return snapshot->graph.node_traits[node] & NODE_USER_ROOT ? RANK_PROGRAM : RANK_RUNTIME;
}

static void spread_from_roots(liveness *liveness, root_rank rank)
{
    const graph *graph = &liveness->snapshot->graph;
    uint32_t start = liveness->count;
    FOR_EACH_EDGE (edge, graph, graph->root) {
        uint32_t node = graph->targets[edge];
        if (is_strong(liveness, edge) && !bits_have(liveness->alive, node) &&
            rank_of(liveness->snapshot, node) == rank)
            reach(liveness, graph->root, node);
    }
    spread(liveness, start);
}

void liveness_walk(liveness *liveness)
{
    const snapshot *snapshot = liveness->snapshot;
    memset(liveness->alive, 0,
           COLUMN_BYTES(liveness->alive, bits_rows(snapshot->graph.node_count)));
    memset(liveness->first_met, 0,
           COLUMN_BYTES(liveness->first_met, snapshot->rules.pairs.edges.count));
    liveness->count = 0;
    reach(liveness, snapshot->graph.root, snapshot->graph.root);
    for (root_rank rank = RANK_PROGRAM; rank <= RANK_THREAD; rank++)
        spread_from_roots(liveness, rank);
}

static void ignore(liveness *liveness, uint32_t edge)
{
    bits_add(liveness->ignored, edge);
    bits_add(liveness->cut, edge);
}

/* The runtime lists its native objects, also those that die with the program's objects. */
static void ignore_native_lists(liveness *liveness)
{
    const snapshot *snapshot = liveness->snapshot;
    const graph *graph = &snapshot->graph;
    const conventions *conventions = conventions_of(snapshot);
    for (uint32_t node = 0; node < graph->node_count; node++)
        if (node_kind_of(graph, node) == NODE_NATIVE &&
            node_is_listed(snapshot, node, conventions->weak_lists))
            FOR_EACH_EDGE (edge, graph, node)
                ignore(liveness, edge);
}

static bool is_global(const graph *graph, uint32_t edge)
{
    return graph->node_traits[graph->targets[edge]] & NODE_USER_ROOT &&
           edge_kind_of(graph, edge) == EDGE_SHORTCUT;
}

/* V8 gives the root a shortcut to the global object of every context, also of one that has leaked.
 * A shortcut stays if nothing else reaches its target, and for the first that the true roots do. */
static void ignore_false_roots(liveness *liveness)
{
    const graph *graph = &liveness->snapshot->graph;
    uint32_t count = 0;
    FOR_EACH_EDGE (edge, graph, graph->root)
        if (is_global(graph, edge))
            liveness->main_global = count++ ? NO_NODE : graph->targets[edge];
    if (count < 2)
        return;
    FOR_EACH_EDGE (edge, graph, graph->root)
        if (is_global(graph, edge))
            liveness_cut(liveness, edge);
    liveness_walk(liveness);
    for (uint32_t at = 1; at < liveness->count && liveness->main_global == NO_NODE; at++) {
        uint32_t node = liveness->order[at];
        if (graph->node_traits[node] & NODE_USER_ROOT && liveness->parents[node] != graph->root)
            liveness->main_global = node;
    }
    FOR_EACH_EDGE (edge, graph, graph->root)
        if (is_global(graph, edge) && graph->targets[edge] != liveness->main_global &&
            bits_have(liveness->alive, graph->targets[edge]))
            ignore(liveness, edge);
}

bool liveness_create(liveness *liveness, const snapshot *snapshot)
{
    const graph *graph = &snapshot->graph;
    *liveness = (struct liveness){.snapshot = snapshot, .main_global = NO_NODE};
    if (!COLUMN_CREATE(liveness->cut, bits_rows(graph->edge_count)) ||
        !COLUMN_CREATE(liveness->alive, bits_rows(graph->node_count)) ||
        !COLUMN_CREATE(liveness->order, graph->node_count) ||
        !COLUMN_CREATE(liveness->parents, graph->node_count) ||
        !COLUMN_CREATE(liveness->weights, graph->node_count) ||
        !COLUMN_CREATE(liveness->first_met, snapshot->rules.pairs.edges.count) ||
        !COLUMN_CREATE(liveness->ignored, bits_rows(graph->edge_count)))
        return false;
    if (!python_threads_mark_edges(liveness->ignored, snapshot))
        return false;
    ignore_native_lists(liveness);
    ignore_false_roots(liveness);
    liveness->has_cuts = true;
    liveness_restore(liveness);
    return true;
}

void liveness_release(liveness *liveness)
{
    if (!liveness->snapshot)
        return;
    const graph *graph = &liveness->snapshot->graph;
    COLUMN_RELEASE(liveness->cut, bits_rows(graph->edge_count));
    COLUMN_RELEASE(liveness->alive, bits_rows(graph->node_count));
    COLUMN_RELEASE(liveness->order, graph->node_count);
    COLUMN_RELEASE(liveness->parents, graph->node_count);
    COLUMN_RELEASE(liveness->weights, graph->node_count);
    COLUMN_RELEASE(liveness->first_met, liveness->snapshot->rules.pairs.edges.count);
    COLUMN_RELEASE(liveness->ignored, bits_rows(graph->edge_count));
}

void liveness_cut(liveness *liveness, uint32_t edge)
{
    bits_add(liveness->cut, edge);
    liveness->has_cuts = true;
}

void liveness_cut_all(liveness *liveness, uint32_t node)
{
    FOR_EACH_EDGE (edge, &liveness->snapshot->graph, node)
        liveness_cut(liveness, edge);
}

void liveness_restore(liveness *liveness)
{
    if (!liveness->has_cuts)
        return;
    memcpy(liveness->cut, liveness->ignored,
           COLUMN_BYTES(liveness->cut, bits_rows(liveness->snapshot->graph.edge_count)));
    liveness->has_cuts = false;
    liveness_walk(liveness);
}

/* Siblings are neighbours in `order`, so they are added up in a double, and a float is rounded
 * once for each node and not once for each of its millions of children. */
uint64_t liveness_weigh(liveness *liveness, const uint64_t *counted)
{
    const tree *tree = &liveness->snapshot->tree;
    uint64_t total = 0;
    double siblings = 0;
    memset(liveness->weights, 0, COLUMN_BYTES(liveness->weights, tree->count));
    for (uint32_t at = liveness->count; --at;) {
        uint32_t node = liveness->order[at], preorder = tree->preorders[node];
        uint32_t parent = liveness->parents[node];
        uint64_t size = bits_have(counted, preorder) ? tree_shallow(tree, preorder) : 0;
        total += size;
        siblings += liveness->weights[node] += (float)size;
        if (at == 1 || liveness->parents[liveness->order[at - 1]] != parent) {
            liveness->weights[parent] += (float)siblings;
            siblings = 0;
        }
    }
    return total;
}

bool liveness_descends(const liveness *liveness, uint32_t source, uint32_t edge)
{
    const graph *graph = &liveness->snapshot->graph;
    uint32_t node = graph->targets[edge];
    return node != graph->root && bits_have(liveness->alive, node) &&
           liveness->parents[node] == source && is_strong(liveness, edge);
}

uint32_t liveness_edge_to(const liveness *liveness, uint32_t node)
{
    const graph *graph = &liveness->snapshot->graph;
    uint32_t found = NO_EDGE;
    FOR_EACH_EDGE (edge, graph, liveness->parents[node]) {
        if (graph->targets[edge] != node || !is_strong(liveness, edge))
            continue;
        edge_kind kind = edge_kind_of(graph, edge);
        if (kind == EDGE_PROPERTY || kind == EDGE_CONTEXT)
            return edge;
        found = found == NO_EDGE ? edge : found;
    }
    return found;
}

uint32_t liveness_heaviest(const liveness *liveness, uint32_t node)
{
    const graph *graph = &liveness->snapshot->graph;
    uint32_t heaviest = NO_NODE;
    float most = 0;
    FOR_EACH_EDGE (edge, graph, node)
        if (liveness_descends(liveness, node, edge) &&
            liveness->weights[graph->targets[edge]] > most)
            most = liveness->weights[heaviest = graph->targets[edge]];
    return heaviest == NO_NODE ? NO_EDGE : liveness_edge_to(liveness, heaviest);
}

bool liveness_path(path *path, const liveness *liveness, const routes *routes, uint32_t node)
{
    VECTOR(uint32_t) edges = {0};
    bool has_memory = true;
    for (; has_memory && node != liveness->snapshot->graph.root; node = liveness->parents[node])
        has_memory = VECTOR_PUSH(&edges, liveness_edge_to(liveness, node));
    has_memory = has_memory && path_of_edges(path, routes, edges.items, edges.count);
    free(edges.items);
    return has_memory;
}
