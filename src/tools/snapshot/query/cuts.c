#include "tools/snapshot/query/cuts.h"

#include "tools/snapshot/query/conventions.h"
#include "tools/snapshot/query/holders.h"

enum {
    NEAR_STEPS = 4,       /* from a holder to the field that names it */
    LEAST_BRANCH = 4,     /* paths have parted where no child has one part in so many */
    FARTHEST_PARTING = 8, /* in steps from a member that holds the others */
    MOST_SURVIVING = 8,   /* one part in so many */
};

typedef struct cut_search {
    liveness *liveness;
    const routes *routes;
    const snapshot *snapshot;
    cut_goal goal;
} cut_search;

typedef struct descent_step {
    uint64_t hash;
    uint32_t source;
} descent_step;

/* One member may have a collection of all the others, as node's main module has `children`. Returns
 * the edge where the paths part there, or NO_EDGE. */
static uint32_t parting_inside(const cut_search *search, uint32_t member)
{
    const float *weights = search->liveness->weights;
    if (!search->goal.is_collection || weights[member] < (float)search->goal.size / 2 ||
        weights[member] < 2 * (float)snapshot_retained(search->snapshot, member))
        return NO_EDGE;
    for (uint32_t step = 0, node = member; step < FARTHEST_PARTING; step++) {
        uint32_t edge = liveness_heaviest(search->liveness, node);
        if (edge == NO_EDGE)
            break;
        uint32_t child = search->snapshot->graph.targets[edge];
        if (weights[child] < weights[node] / LEAST_BRANCH)
            return step && routes_is_any_field(search->routes, edge) ? edge : NO_EDGE;
        if (weights[child] < weights[member] - weights[member] / LEAST_BRANCH)
            break;
        node = child;
    }
    return NO_EDGE;
}

/* Follows the heaviest children, and returns the edge that enters the goal, or that leaves the node
 * where the paths part. Steps that repeat while the weight ebbs are a linked list, and then it is
 * the edge to the first link. */
static uint32_t descend(const cut_search *search)
{
    const liveness *liveness = search->liveness;
    const graph *graph = &search->snapshot->graph;
    const float *weights = liveness->weights;
    descent_step recent[LONGEST_PERIOD];
    uint32_t node = graph->root, edge = liveness_heaviest(liveness, node);
    for (size_t depth = 0; edge != NO_EDGE; depth++) {
        uint32_t child = graph->targets[edge];
        if (weights[child] < weights[node] / LEAST_BRANCH)
            break;
        if (bits_have(search->goal.held, search->snapshot->tree.preorders[child])) {
            uint32_t inner = parting_inside(search, child);
            return inner == NO_EDGE ? edge : inner;
        }
        uint64_t hash = routes_step(search->routes, edge);
        for (size_t at = 0; at < depth && at < LONGEST_PERIOD; at++) {
            uint32_t earlier = recent[at].source;
            if (recent[at].hash == hash && earlier != graph->root &&
                weights[node] < weights[earlier] && weights[child] < weights[node] &&
                weights[child] > weights[earlier] / 2)
                return liveness_edge_to(liveness, earlier);
        }
        recent[depth % LONGEST_PERIOD] = (descent_step){hash, node};
        edge = liveness_heaviest(liveness, node = child);
    }
    return edge;
}

static bool is_root(const graph *graph, uint32_t node)
{
    return node == graph->root || node_kind_of(graph, node) == NODE_SYNTHETIC;
}

static bool is_scope(const snapshot *snapshot, uint32_t node)
{
    return snapshot->graph.node_traits[node] & NODE_USER_ROOT ||
           node_is_listed(snapshot, node, conventions_of(snapshot)->scopes);
}

static uint32_t field_above(const cut_search *search, uint32_t node)
{
    const graph *graph = &search->snapshot->graph;
    for (int step = 0; step < NEAR_STEPS && node != graph->root; step++) {
        uint32_t edge = liveness_edge_to(search->liveness, node);
        if (routes_is_named(search->routes, edge) &&
            (!step || !routes_is_any_field(search->routes, edge)))
            return edge;
        node = search->liveness->parents[node];
    }
    return NO_EDGE;
}

static void cut_edges_between(liveness *liveness, uint32_t source, uint32_t target)
{
    const graph *graph = &liveness->snapshot->graph;
    FOR_EACH_EDGE (edge, graph, source)
        if (graph->targets[edge] == target)
            liveness_cut(liveness, edge);
}

static bool leads_to_own_storage(const liveness *liveness, uint32_t source, uint32_t edge)
{
    const graph *graph = &liveness->snapshot->graph;
    return graph->node_traits[graph->targets[edge]] & NODE_OWNABLE &&
           liveness_descends(liveness, source, edge);
}

/* V8 shows a property twice: as the object's, and in its dictionary or in a cell of that. */
static void cut_field(liveness *liveness, uint32_t field)
{
    const graph *graph = &liveness->snapshot->graph;
    uint32_t source = graph_source_of(graph, field), target = graph->targets[field];
    uint32_t last = NO_NODE;
    FOR_EACH_EDGE (edge, graph, source) {
        uint32_t table = graph->targets[edge];
        if (table == last || !leads_to_own_storage(liveness, source, edge))
            continue;
        cut_edges_between(liveness, last = table, target);
        FOR_EACH_EDGE (inner, graph, table)
            if (graph->node_traits[graph->targets[inner]] & NODE_OWNABLE &&
                node_edge_count(graph, graph->targets[inner]) <= LONGEST_PERIOD)
                cut_edges_between(liveness, graph->targets[inner], target);
    }
    liveness_cut(liveness, field);
}

static void cut_weighty_edges(liveness *liveness, uint32_t node)
{
    const graph *graph = &liveness->snapshot->graph;
    FOR_EACH_EDGE (edge, graph, node)
        if (liveness_descends(liveness, node, edge) && liveness->weights[graph->targets[edge]] > 0)
            liveness_cut(liveness, edge);
}

/* A list with a head and a tail has two fields, but little else: it is emptied as a whole. */
static bool is_mere_container(const cut_search *search, uint32_t node)
{
    uint64_t size = snapshot_retained(search->snapshot, node), goal = search->goal.size;
    return search->goal.is_collection && !is_scope(search->snapshot, node) && size >= goal &&
           size <= goal + goal / 4;
}

/* The program knows its HashSet, and not the HashMap inside. */
static uint32_t outermost_wrapper(const cut_search *search, uint32_t object)
{
    const snapshot *snapshot = search->snapshot;
    const tree *tree = &snapshot->tree;
    for (;;) {
        uint32_t outer = tree_node(tree, tree_above(tree, tree->preorders[object]));
        if (outer == object || outer != search->liveness->parents[object] ||
            !node_is_listed(snapshot, outer, conventions_of(snapshot)->wrappers))
            return object;
        object = outer;
    }
}

static holder choose_holder(const cut_search *search, uint32_t next)
{
    const liveness *liveness = search->liveness;
    const snapshot *snapshot = search->snapshot;
    const graph *graph = &snapshot->graph;
    uint32_t child = graph->targets[next], source = liveness->parents[child], object = source;
    while (!is_root(graph, object) && !is_scope(snapshot, object) &&
           holder_is_storage(snapshot, object))
        object = liveness->parents[object];
    bool is_one_branch = liveness->weights[child] >= liveness->weights[source] / LEAST_BRANCH;
    bool is_named = routes_is_named(search->routes, next);
    if (is_root(graph, object) && !(is_one_branch && is_named))
        return (holder){CUT_ROOTS, object, NO_EDGE, next, {0}};
    if (is_one_branch && !is_mere_container(search, object) &&
        (is_named || !search->goal.is_collection)) {
        uint32_t field = field_above(search, child);
        if (field != NO_EDGE)
            return (holder){CUT_FIELD, object, field, next, {0}};
    }
    object = outermost_wrapper(search, object);
    return (holder){CUT_CONTENTS, object, field_above(search, object), next, {0}};
}

/* A running call may still have the newest member of a chain at hand. It will let go by itself, and
 * cutting the chain after that member would leave the other ways on from it. */
static holder with_stack_cut(const cut_search *search, holder found)
{
    const snapshot *snapshot = search->snapshot;
    const liveness *liveness = search->liveness;
    for (uint32_t node = snapshot->graph.targets[found.next];
         found.kind == CUT_FIELD && node != snapshot->graph.root; node = liveness->parents[node])
        if (node_is_listed(snapshot, liveness->parents[node], conventions_of(snapshot)->stacks))
            return (holder){
                CUT_ROOTS, liveness->parents[node], NO_EDGE, liveness_edge_to(liveness, node), {0}};
    return found;
}

static void apply(const cut_search *search, const holder *holder)
{
    liveness *liveness = search->liveness;
    if (holder->kind == CUT_FIELD)
        cut_field(liveness, holder->field);
    else if (holder->kind == CUT_ROOTS)
        cut_weighty_edges(liveness, graph_source_of(&search->snapshot->graph, holder->next));
    else
        liveness_cut_all(liveness, holder->object);
}

/* Returns what survives the cuts of all holders but one. */
static uint64_t try_without(const cut_search *search, const cut *cut, uint32_t omitted)
{
    liveness *liveness = search->liveness;
    liveness_restore(liveness);
    for (uint32_t at = 0; at < cut->count; at++) {
        if (at == omitted)
            continue;
        if (cut->holders[at].kind == CUT_ROOTS) { /* which goes by the weights */
            liveness_walk(liveness);
            liveness_weigh(liveness, search->goal.held);
        }
        apply(search, &cut->holders[at]);
    }
    liveness_walk(liveness);
    return liveness_weigh(liveness, search->goal.held);
}

static void remove_holder(cut *cut, uint32_t at)
{
    free(cut->holders[at].path.items);
    memmove(&cut->holders[at], &cut->holders[at + 1], (--cut->count - at) * sizeof(holder));
}

/* A later cut may make an earlier one needless, by closing the way on from it. The first holder has
 * the shortest path and the last ended the search, so those two stay. */
static uint64_t drop_needless(const cut_search *search, cut *cut, uint64_t surviving)
{
    if (cut->count <= 2 || surviving > search->goal.size / MOST_SURVIVING)
        return surviving;
    for (uint32_t at = cut->count - 2; at; at--) {
        uint64_t without = try_without(search, cut, at);
        if (without <= search->goal.size / MOST_SURVIVING) {
            remove_holder(cut, at);
            surviving = without;
        }
    }
    return surviving;
}

/* The writer gives Python's modules roots of their own, to keep paths short. They stand for
 * `sys.modules`, which a later holder is. */
static void drop_module_roots(const snapshot *snapshot, cut *cut)
{
    if (cut->count > 1 && cut->holders->kind == CUT_ROOTS &&
        snapshot->graph.origin.runtime == RUNTIME_OWN_WRITER &&
        node_is_listed(snapshot, snapshot->graph.targets[cut->holders->next],
                       conventions_of(snapshot)->modules))
        remove_holder(cut, 0);
}

bool cut_find(cut *cut, liveness *liveness, const routes *routes, cut_goal goal)
{
    cut_search search = {liveness, routes, routes->snapshot, goal};
    liveness_restore(liveness);
    uint64_t surviving = liveness_weigh(liveness, goal.held);
    while (cut->count < MOST_HOLDERS && (!cut->count || surviving > goal.size / MOST_SURVIVING)) {
        uint32_t next = descend(&search);
        if (next == NO_EDGE)
            break;
        holder *holder = &cut->holders[cut->count++];
        *holder = choose_holder(&search, next);
        if (cut->count > 1)
            *holder = with_stack_cut(&search, *holder);
        if (!liveness_path(&holder->path, liveness, routes,
                           routes->snapshot->graph.targets[holder->next]))
            return false;
        apply(&search, holder);
        liveness_walk(liveness);
        surviving = liveness_weigh(liveness, goal.held);
    }
    surviving = drop_needless(&search, cut, surviving);
    drop_module_roots(routes->snapshot, cut);
    cut->freed_size = surviving < goal.size ? goal.size - surviving : 0;
    return true;
}

void cut_release(cut *cut)
{
    for (uint32_t at = 0; at < cut->count; at++)
        free(cut->holders[at].path.items);
    *cut = (struct cut){0};
}
