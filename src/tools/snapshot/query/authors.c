#include "tools/snapshot/query/authors.h"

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

/* NULL if the edge leads to no string that names the file of its source's code. */
static const char *file_named_by(const snapshot *snapshot, uint32_t edge)
{
    const graph *graph = &snapshot->graph;
    const conventions *conventions = conventions_of(snapshot);
    if (node_kind_of(graph, graph->targets[edge]) != NODE_STRING || graph->origin.omits_strings)
        return NULL;
    const char *name = node_name(graph, graph->targets[edge]), *ending = strrchr(name, '.');
    bool is_file = conventions->file_ending
                       ? ending && !strcmp(ending, conventions->file_ending)
                       : name_list_has(conventions->file_fields, edge_name(graph, edge));
    return is_file ? name : NULL;
}

/* A class may be written in several files, so the user's comes first among the nearest. */
static authorship author_by_file(const snapshot *snapshot, uint32_t module)
{
    const graph *graph = &snapshot->graph;
    uint32_t queue[MOST_SEARCHED] = {module}, count = 1;
    authorship most = AUTHOR_UNKNOWN;
    for (uint32_t at = 0; at < count && !most; at++)
        FOR_EACH_EDGE (edge, graph, queue[at]) {
            if (at && edge - graph->first_edge[queue[at]] == MOST_SEARCHED)
                break;
            const char *file = file_named_by(snapshot, edge);
            authorship author = file ? file_author(conventions_of(snapshot), file) : AUTHOR_UNKNOWN;
            most = author > most ? author : most;
            if (count < MOST_SEARCHED && node_is_listed(snapshot, graph->targets[edge],
                                                        conventions_of(snapshot)->file_holders))
                queue[count++] = graph->targets[edge];
        }
    return most;
}

/* The user's modules import the functions of libraries, and not the other way round. */
static authorship author_by_functions(const snapshot *snapshot, uint32_t module)
{
    const graph *graph = &snapshot->graph;
    authorship most = AUTHOR_UNKNOWN;
    FOR_EACH_EDGE (edge, graph, module) {
        if (edge - graph->first_edge[module] == MOST_SEARCHED)
            break;
        authorship author = node_author(snapshot, graph->targets[edge]);
        most = author > most ? author : most;
    }
    return most;
}

authorship authors_of_module(const snapshot *snapshot, uint32_t module)
{
    if (node_is_listed(snapshot, module, conventions_of(snapshot)->globals))
        return AUTHOR_USER;
    authorship author = author_by_file(snapshot, module);
    return author || !node_is_listed(snapshot, module, conventions_of(snapshot)->modules)
               ? author
               : author_by_functions(snapshot, module);
}

/* A module with no file is built in, except in Ruby, where the user's may not show one either. */
static authorship author_of_scope(const snapshot *snapshot, uint32_t module)
{
    authorship author = authors_of_module(snapshot, module);
    return author || conventions_of(snapshot)->file_ending ? author : AUTHOR_LIBRARY;
}

/* A global variable of the user's is the user's code already, whatever class it has. */
static bool starts_in_runtime(const snapshot *snapshot, const path *path)
{
    const graph *graph = &snapshot->graph;
    const conventions *conventions = conventions_of(snapshot);
    uint32_t edge = path->items[1].edge, node = graph->targets[edge];
    if (edge_kind_of(graph, edge) != EDGE_PROPERTY && edge_kind_of(graph, edge) != EDGE_CONTEXT)
        return true;
    return is_field_listed(graph, edge, conventions->runtime_fields) ||
           (node_kind_of(graph, node) == NODE_CLOSURE &&
            node_author(snapshot, node) == AUTHOR_LIBRARY);
}

/* Whether a path goes on, and has come neither to the holder nor to where its members part. */
static bool is_before_holder(const snapshot *snapshot, const path *path, size_t at,
                             const holder *holder)
{
    return at + 1 < path->count && path->items[at].edge != holder->field &&
           !path->items[at].may_differ && target_at(snapshot, path, at) != holder->object;
}

/* In V8 and Java the user's objects show by their classes, so all before those is the runtime's.
 * But a Java thread's name may be all that tells one pool from another. */
static size_t steps_before_user(const snapshot *snapshot, const path *path, const holder *holder)
{
    const conventions *conventions = conventions_of(snapshot);
    if (conventions->classes_are_named &&
        node_is_listed(snapshot, target_at(snapshot, path, 0), (name_list){conventions->owner}))
        return 0;
    size_t count = 0;
    bool is_in_runtime = false; /* the last function or class on the way was not the user's */
    for (; starts_in_runtime(snapshot, path) && is_before_holder(snapshot, path, count, holder);
         count++) {
        authorship author = node_author(snapshot, target_at(snapshot, path, count));
        is_in_runtime |= author == AUTHOR_LIBRARY;
        if (author == AUTHOR_USER ||
            (!is_in_runtime &&
             edge_kind_of(&snapshot->graph, path->items[count].edge) == EDGE_CONTEXT))
            break;
    }
    return count;
}

/* All of Ruby's top-level constants belong to Object, so that class says nothing of the user. */
static authorship author_of_step(const snapshot *snapshot, uint32_t edge)
{
    const graph *graph = &snapshot->graph;
    const conventions *conventions = conventions_of(snapshot);
    uint32_t node = graph->targets[edge];
    if (node_is_listed(snapshot, node, conventions->globals) ||
        node_is_listed(snapshot, node, (name_list){conventions->owner}))
        return AUTHOR_USER;
    if (node_kind_of(graph, node) == NODE_SYNTHETIC ||
        node_is_listed(snapshot, node, conventions->storage) ||
        name_list_has(conventions->module_tables, edge_name(graph, edge)) ||
        !strcmp(node_name(graph, node), "class Object"))
        return AUTHOR_LIBRARY;
    return node_is_listed(snapshot, node, conventions->modules) ? author_of_scope(snapshot, node)
                                                                : node_author(snapshot, node);
}

/* Elsewhere an object of unknown author may be the user's. So the steps end at the last one that is
 * known not to be, or at the user's code if a library leads there. */
static size_t steps_known_as_runtime(const snapshot *snapshot, const path *path,
                                     const holder *holder)
{
    size_t count = 0;
    for (size_t at = 0; is_before_holder(snapshot, path, at, holder); at++) {
        authorship author = author_of_step(snapshot, path->items[at].edge);
        if (author == AUTHOR_USER)
            return at;
        count = author == AUTHOR_LIBRARY ? at + 1 : count;
    }
    return count;
}

size_t authors_runtime_steps(const snapshot *snapshot, const path *path, const holder *holder)
{
    const conventions *conventions = conventions_of(snapshot);
    if (path->count <= FEWEST_FOLDED)
        return 0;
    size_t count = *conventions->runtime_fields || conventions->classes_are_named
                       ? steps_before_user(snapshot, path, holder)
                   : *conventions->modules ? steps_known_as_runtime(snapshot, path, holder)
                                           : 0;
    return count < FEWEST_FOLDED ? 0 : count;
}

/* The author of the last function or module on the way, since the variables after it are its. */
static authorship author_of_path(const snapshot *snapshot, const path *path)
{
    const conventions *conventions = conventions_of(snapshot);
    for (size_t at = path->count - 1; at--;) {
        uint32_t node = target_at(snapshot, path, at);
        authorship author = node_author(snapshot, node);
        if (node_is_listed(snapshot, node, conventions->modules))
            return author_of_scope(snapshot, node);
        if (author == AUTHOR_USER ||
            (author == AUTHOR_LIBRARY && (node_kind_of(&snapshot->graph, node) == NODE_CLOSURE ||
                                          node_is_listed(snapshot, node, conventions->scopes))))
            return author;
    }
    return AUTHOR_UNKNOWN;
}

static bool is_module_table(const snapshot *snapshot, uint32_t edge)
{
    return edge != NO_EDGE && name_list_has(conventions_of(snapshot)->module_tables,
                                            edge_name(&snapshot->graph, edge));
}

/* The table has several names, such as `Module._cache` and `require.cache`, so its keys tell. */
static bool is_keyed_by_file(const snapshot *snapshot, uint32_t edge)
{
    const graph *graph = &snapshot->graph;
    const char *key = edge_name(graph, edge);
    return key && strpbrk(key, "/\\") && edge_kind_of(graph, edge) == EDGE_PROPERTY &&
           name_list_has((name_list){conventions_of(snapshot)->module_class},
                         node_name(graph, graph->targets[edge]));
}

/* A Ruby class of the user's has its methods by right, but an array of the user's does not. */
bool authors_holds_modules(const snapshot *snapshot, const holder *holder)
{
    const conventions *conventions = conventions_of(snapshot);
    if (is_module_table(snapshot, holder->field) || is_keyed_by_file(snapshot, holder->next))
        return true;
    return node_is_listed(snapshot, snapshot->graph.targets[holder->next], conventions->modules) &&
           (author_of_path(snapshot, &holder->path) != AUTHOR_USER ||
            (conventions->file_ending &&
             node_is_listed(snapshot, holder->object, conventions->modules)));
}

bool authors_passes_module_table(const snapshot *snapshot, const path *path)
{
    for (size_t at = 0; at < path->count; at++)
        if (is_module_table(snapshot, path->items[at].edge))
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
        if (snapshot_location(snapshot, each) && node_author(snapshot, each) == AUTHOR_USER &&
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
