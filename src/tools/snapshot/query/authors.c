#include "tools/snapshot/query/authors.h"

#include "tools/snapshot/query/conventions.h"

enum {
    FEWEST_FOLDED = 3,
    MOST_SEARCHED = 1024 /* nodes or edges, in a look around one node */
};

static uint32_t target_at(const snapshot *snapshot, const path *path, size_t at)
{
    return snapshot->graph.targets[path->items[at].edge];
}

static bool is_field_listed(const graph *graph, uint32_t edge, const name_list list)
{
    return edge != NO_EDGE && edge_name(graph, edge) &&
           name_list_begins(list, edge_name(graph, edge));
}

/* A global variable of the user's is the user's code already, whatever class it has. */
static bool starts_in_runtime(const snapshot *snapshot, const path *path)
{
    const graph *graph = &snapshot->graph;
    const conventions *conventions = conventions_of(snapshot);
    uint32_t edge = path->items[1].edge, node = graph->targets[edge];
    if (edge_kind_of(graph, edge) != EDGE_PROPERTY && edge_kind_of(graph, edge) != EDGE_CONTEXT)
        return *conventions->runtime_fields || *conventions->runtime;
    return is_field_listed(graph, edge, conventions->runtime_fields) ||
           (node_kind_of(graph, node) == NODE_CLOSURE &&
            node_author(snapshot, node) == AUTHOR_LIBRARY);
}

size_t authors_runtime_steps(const snapshot *snapshot, const path *path, const holder *holder)
{
    if (path->count <= FEWEST_FOLDED || !starts_in_runtime(snapshot, path))
        return 0;
    size_t count = 0;
    bool is_in_runtime = false; /* the last function or class on the way was not the user's */
    for (; count + 1 < path->count && path->items[count].edge != holder->field; count++) {
        hop hop = path->items[count];
        authorship author = node_author(snapshot, target_at(snapshot, path, count));
        is_in_runtime |= author == AUTHOR_LIBRARY;
        if (author == AUTHOR_USER || hop.may_differ ||
            target_at(snapshot, path, count) == holder->object ||
            (!is_in_runtime && edge_kind_of(&snapshot->graph, hop.edge) == EDGE_CONTEXT))
            break;
    }
    return count < FEWEST_FOLDED ? 0 : count;
}

/* A module has no location, but its functions do. The user's modules import those of libraries,
 * and not the other way round. */
static authorship author_of_module(const snapshot *snapshot, uint32_t node)
{
    const graph *graph = &snapshot->graph;
    authorship most = AUTHOR_UNKNOWN;
    FOR_EACH_EDGE (edge, graph, node) {
        if (edge - graph->first_edge[node] == MOST_SEARCHED)
            break;
        authorship author = node_author(snapshot, graph->targets[edge]);
        most = author > most ? author : most;
    }
    return strstr(node_name(graph, node), "__main__") ? AUTHOR_USER : most;
}

/* The author of the last function or module on the way, since the variables after it are its. */
static authorship author_of_path(const snapshot *snapshot, const path *path)
{
    const conventions *conventions = conventions_of(snapshot);
    for (size_t at = path->count - 1; at--;) {
        uint32_t node = target_at(snapshot, path, at);
        authorship author = node_author(snapshot, node);
        if (node_is_listed(snapshot, node, conventions->modules))
            return author_of_module(snapshot, node) == AUTHOR_USER ? AUTHOR_USER : AUTHOR_LIBRARY;
        if (author == AUTHOR_USER ||
            (author == AUTHOR_LIBRARY && (node_kind_of(&snapshot->graph, node) == NODE_CLOSURE ||
                                          node_is_listed(snapshot, node, conventions->scopes))))
            return author;
    }
    return AUTHOR_UNKNOWN;
}

static bool holds_program(const snapshot *snapshot, const holder *holder)
{
    const graph *graph = &snapshot->graph;
    const conventions *conventions = conventions_of(snapshot);
    uint32_t entered = graph->targets[holder->next];
    if ((node_is_listed(snapshot, entered, conventions->modules) &&
         author_of_path(snapshot, &holder->path) != AUTHOR_USER) ||
        (is_field_listed(graph, holder->field, conventions->module_tables) &&
         !strcmp(node_name(graph, entered), "Module")))
        return true;
    return conventions->code_is_loaded && node_kind_of(graph, holder->object) == NODE_CODE;
}

bool authors_is_program(const snapshot *snapshot, const cut *cut)
{
    for (uint32_t at = 0; at < cut->count; at++)
        if (holds_program(snapshot, &cut->holders[at]))
            return true;
    return false;
}

bool authors_is_library_state(const snapshot *snapshot, const cut *cut)
{
    for (uint32_t at = 0; at < cut->count; at++)
        if (author_of_path(snapshot, &cut->holders[at].path) == AUTHOR_LIBRARY)
            return true;
    return false;
}

/* Breadth first. One node's children get at most half of the room that is left, so that a large
 * array does not hide the function beside it. */
uint32_t authors_source_of(const snapshot *snapshot, uint32_t node)
{
    const tree *tree = &snapshot->tree;
    uint32_t queue[MOST_SEARCHED] = {tree->preorders[node]}, count = 1, best = NO_NODE;
    for (uint32_t at = 0; at < count; at++) {
        uint32_t each = tree_node(tree, queue[at]), limit = count + (MOST_SEARCHED - count) / 2;
        if (node_author(snapshot, each) == AUTHOR_USER &&
            (best == NO_NODE ||
             snapshot_retained(snapshot, each) > snapshot_retained(snapshot, best)))
            best = each;
        FOR_EACH_CHILD (child, tree, queue[at]) {
            if (count == limit)
                break;
            queue[count++] = child;
        }
    }
    return best == NO_NODE && node_author(snapshot, node) != AUTHOR_UNKNOWN ? node : best;
}
