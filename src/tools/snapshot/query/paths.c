#include "tools/snapshot/query/paths.h"

#include "containers/keyed.h"
#include "tools/snapshot/distances.h"

enum {
    FEWEST_ROUNDS = 3
};

typedef struct path_step {
    uint64_t hash;
    uint32_t edge;
} path_step;

/* A path backwards, so that its first step is the last item. */
typedef VECTOR(path_step) step_list;

static bool trace_back(step_list *steps, const routes *routes, uint32_t edge)
{
    const graph *graph = &routes->snapshot->graph;
    while (edge != NO_EDGE) {
        if (!VECTOR_PUSH(steps, (path_step){routes_step(routes, edge), edge}))
            return false;
        uint32_t source = graph_source_of(graph, edge);
        edge = source == graph->root ? NO_EDGE : routes->last_edges[source];
    }
    return true;
}

/* How many times the steps from `steps[end - 1]` on come in a row. */
static size_t rounds_of(const path_step *steps, size_t end, size_t period)
{
    size_t same = 0;
    while (period + same < end && steps[end - 1 - same].hash == steps[end - 1 - period - same].hash)
        same++;
    return 1 + same / period;
}

/* The last `parted` steps of the path may differ in its group. */
static bool fold(path *path, const path_step *steps, size_t count, size_t parted)
{
    while (count) {
        size_t period = 1, rounds = 1;
        while (period <= LONGEST_PERIOD &&
               (rounds = rounds_of(steps, count, period)) < FEWEST_ROUNDS)
            period++;
        if (rounds < FEWEST_ROUNDS)
            period = rounds = 1;
        count -= (rounds - 1) * period;
        for (size_t left = period; left--;) {
            count--;
            hop next = {.edge = steps[count].edge, .may_differ = count < parted || rounds > 1};
            if (!left && rounds > 1) {
                next.period = (uint32_t)period;
                next.times = (uint32_t)rounds;
            }
            if (!VECTOR_PUSH(path, next))
                return false;
        }
    }
    return true;
}

bool path_of_group(path *path, const routes *routes, const path_group *group)
{
    step_list own = {0}, other = {0};
    bool has_memory =
        trace_back(&own, routes, group->edge) && trace_back(&other, routes, group->other_edge);
    size_t parted = other.count ? own.count : 0;
    while (parted && other.count && own.items[parted - 1].edge == other.items[--other.count].edge)
        parted--;
    path->count = 0;
    has_memory = has_memory && fold(path, own.items, own.count, parted);
    free(own.items);
    free(other.items);
    return has_memory;
}

bool path_of_edges(path *path, const routes *routes, const uint32_t *edges, size_t count)
{
    step_list steps = {0};
    bool has_memory = true;
    for (size_t at = 0; at < count && has_memory; at++)
        has_memory = VECTOR_PUSH(&steps, (path_step){routes_step(routes, edges[at]), edges[at]});
    path->count = 0;
    has_memory = has_memory && fold(path, steps.items, steps.count, 0);
    free(steps.items);
    return has_memory;
}

/* A new group has no count. False when memory has run out. */
static bool find_group(path_groups *groups, uint64_t key, path_group **group)
{
    size_t number = groups->list.count ? map_get(&groups->by_key, key) : 0;
    if (!number &&
        (!VECTOR_PUSH(&groups->list, (path_group){.edge = NO_EDGE, .other_edge = NO_EDGE}) ||
         !map_put(&groups->by_key, key, number = groups->list.count)))
        return false;
    *group = &groups->list.items[number - 1];
    return true;
}

static bool is_better_example(const snapshot *snapshot, uint32_t node, uint32_t example)
{
    if (snapshot->distances[node] != snapshot->distances[example])
        return snapshot->distances[node] > snapshot->distances[example];
    return snapshot_retained(snapshot, node) > snapshot_retained(snapshot, example);
}

bool path_groups_add(path_groups *groups, const routes *routes, uint32_t preorder)
{
    const snapshot *snapshot = routes->snapshot;
    const tree *tree = &snapshot->tree;
    uint32_t node = tree->nodes[preorder], route = routes->of_nodes[node];
    path_group *group;
    if (!find_group(groups, (uint64_t)route << 32 | snapshot->classes.of_nodes[node], &group))
        return false;
    uint32_t edge = route > ROUTE_ROOT ? routes->last_edges[node] : NO_EDGE;
    group->shares_name =
        !group->count ||
        (group->shares_name && nodes_share_name(&snapshot->graph, node, group->example));
    if (!group->count++ || is_better_example(snapshot, node, group->example)) {
        group->route = route;
        group->example = node;
        group->other_edge = group->other_edge == NO_EDGE ? group->edge : group->other_edge;
        group->edge = edge;
    } else {
        group->other_edge = edge;
    }
    group->shallow_size += tree_shallow(tree, preorder);
    if (preorder >= group->covered_end) {
        group->retained_size += tree_retained(tree, preorder);
        group->covered_end = tree->ends[preorder];
    }
    group->order = ~group->retained_size;
    return true;
}

bool path_groups_sort(path_groups *groups)
{
    map_release(&groups->by_key);
    return keyed_sort(groups->list.items, groups->list.count, sizeof(path_group));
}

bool path_groups_of_nodes(path_groups *groups, const routes *routes, const uint64_t *nodes)
{
    const tree *tree = &routes->snapshot->tree;
    for (uint32_t preorder = 0; preorder < tree->count; preorder++)
        if (bits_have(nodes, tree->nodes[preorder]) && !path_groups_add(groups, routes, preorder))
            return false;
    return path_groups_sort(groups);
}

typedef struct reference_search {
    path_groups *groups;
    const routes *routes;
    uint32_t node;
    uint64_t *beyond; /* the nodes whose shortest paths pass `node` */
    bool has_memory;
} reference_search;

static void add_references(reference_search *search, uint32_t source)
{
    const routes *routes = search->routes;
    const graph *graph = &routes->snapshot->graph;
    FOR_EACH_EDGE (edge, graph, source) {
        if (graph->targets[edge] != search->node || edge_kind_of(graph, edge) == EDGE_WEAK)
            continue;
        uint32_t route = routes->of_nodes[source];
        path_group *group;
        if (!find_group(search->groups, hash_mix(route, routes_step(routes, edge)), &group)) {
            search->has_memory = false;
        } else if (!group->count++) {
            group->example = search->node;
            group->edge = edge;
        } else {
            group->other_edge = edge;
        }
    }
}

static void visit_sources(void *context, const arrival *arrivals, size_t count)
{
    reference_search *search = context;
    for (const arrival *each = arrivals; each < arrivals + count; each++) {
        if (each->node == search->node || bits_have(search->beyond, each->source))
            bits_add(search->beyond, each->node);
        else
            add_references(search, each->node);
    }
}

bool path_groups_of_references(path_groups *groups, const routes *routes, uint32_t node)
{
    const snapshot *snapshot = routes->snapshot;
    const graph *graph = &snapshot->graph;
    if (routes->of_nodes[node] <= ROUTE_ROOT)
        return true;
    reference_search search = {groups, routes, node, .has_memory = true};
    if (!COLUMN_CREATE(search.beyond, bits_rows(graph->node_count)))
        return false;
    add_references(&search, graph->root);
    bool is_walked = distances_walk(graph, &snapshot->rules, visit_sources, &search);
    COLUMN_RELEASE(search.beyond, bits_rows(graph->node_count));
    return is_walked && search.has_memory;
}

void path_groups_release(path_groups *groups)
{
    free(groups->list.items);
    map_release(&groups->by_key);
    *groups = (path_groups){0};
}
