#include "tools/snapshot/query/paths.h"

#include "containers/keyed.h"
#include "tools/snapshot/distances.h"

enum {
    FEWEST_ROUNDS = 3,
    RECENT_STEPS = 4 * LONGEST_PERIOD
};

/* A path backwards, so that its first edge is the last item. */
typedef VECTOR(uint32_t) edge_list;

/* A path may be as long as the heap is large, so only the steps of nearby edges are stored. */
typedef struct step_window {
    const routes *routes;
    const uint32_t *edges;
    size_t ends[RECENT_STEPS]; /* of each stored step, its index plus one */
    uint64_t steps[RECENT_STEPS];
} step_window;

static uint64_t step_at(step_window *window, size_t at)
{
    size_t slot = at % RECENT_STEPS;
    if (window->ends[slot] != at + 1) {
        window->ends[slot] = at + 1;
        window->steps[slot] = routes_step(window->routes, window->edges[at]);
    }
    return window->steps[slot];
}

static uint32_t edge_to(const routes *routes, uint32_t node)
{
    return node == routes->snapshot->graph.root ? NO_EDGE : routes_last_edge(routes, node);
}

static bool trace_back(edge_list *edges, const routes *routes, uint32_t edge)
{
    for (; edge != NO_EDGE; edge = edge_to(routes, graph_source_of(&routes->snapshot->graph, edge)))
        if (!VECTOR_PUSH(edges, edge))
            return false;
    return true;
}

/* How many times the steps from the one at `end - 1` on come in a row. */
static size_t rounds_of(step_window *window, size_t end, size_t period)
{
    size_t same = 0;
    while (period + same < end &&
           step_at(window, end - 1 - same) == step_at(window, end - 1 - period - same))
        same++;
    return 1 + same / period;
}

/* The last `parted` steps of the path may differ in its group. */
static bool fold(path *path, const routes *routes, const uint32_t *edges, size_t count,
                 size_t parted)
{
    step_window window = {.routes = routes, .edges = edges};
    path->count = 0;
    while (count) {
        size_t period = 1, rounds = 1;
        while (period <= LONGEST_PERIOD &&
               (rounds = rounds_of(&window, count, period)) < FEWEST_ROUNDS)
            period++;
        if (rounds < FEWEST_ROUNDS)
            period = rounds = 1;
        count -= (rounds - 1) * period;
        for (size_t left = period; left--;) {
            count--;
            hop next = {.edge = edges[count], .may_differ = count < parted || rounds > 1};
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

/* How many of a path's edges come after it parts from the path that ends with `other`. Distances
 * fall at each step back, so they tell which two edges could be the same. */
static size_t count_parted(const edge_list *own, const routes *routes, uint32_t other)
{
    const snapshot *snapshot = routes->snapshot;
    const graph *graph = &snapshot->graph;
    if (other == NO_EDGE || !own->count)
        return 0;
    for (size_t at = 0; other != NO_EDGE;) {
        uint32_t source = graph_source_of(graph, other);
        int64_t distance = source == graph->root ? INT64_MIN : snapshot_distance(snapshot, source);
        while (at + 1 < own->count &&
               snapshot_distance(snapshot, graph->targets[own->items[at + 1]]) > distance)
            at++;
        if (own->items[at] == other)
            return at;
        other = edge_to(routes, source);
    }
    return own->count;
}

bool path_of_group(path *path, const routes *routes, const path_group *group)
{
    edge_list own = {0};
    bool has_memory =
        trace_back(&own, routes, group->edge) &&
        fold(path, routes, own.items, own.count, count_parted(&own, routes, group->other_edge));
    free(own.items);
    return has_memory;
}

bool path_of_edges(path *path, const routes *routes, const uint32_t *edges, size_t count)
{
    return fold(path, routes, edges, count, 0);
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
    if (snapshot_distance(snapshot, node) != snapshot_distance(snapshot, example))
        return snapshot_distance(snapshot, node) > snapshot_distance(snapshot, example);
    return snapshot_retained(snapshot, node) > snapshot_retained(snapshot, example);
}

bool path_groups_add(path_groups *groups, const routes *routes, uint32_t preorder)
{
    const snapshot *snapshot = routes->snapshot;
    const tree *tree = &snapshot->tree;
    uint32_t node = tree_node(tree, preorder), route = route_of(routes, node);
    path_group *group;
    if (!find_group(groups, (uint64_t)route << 32 | class_of(&snapshot->classes, node), &group))
        return false;
    uint32_t edge = route > ROUTE_ROOT ? routes_last_edge(routes, node) : NO_EDGE;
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
        group->covered_end = tree_end(tree, preorder);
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
        if (bits_have(nodes, tree_node(tree, preorder)) &&
            !path_groups_add(groups, routes, preorder))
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
        uint32_t route = route_of(routes, source);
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
    if (route_of(routes, node) <= ROUTE_ROOT)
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
