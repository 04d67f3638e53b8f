/* Piles nest: orders hold lines, which hold strings. The largest pile is taken first, and a later
 * one only if most of its bytes are not yet explained. A pile whose members are alive for many
 * different reasons, as a runtime's own strings are, has no one cause and is passed over. Single
 * objects come next, and then whatever is left in large collections. */
#include "tools/snapshot/query/pile_suspects.h"

#include "containers/keyed.h"
#include "tools/snapshot/query/authors.h"
#include "tools/snapshot/query/holders.h"
#include "tools/snapshot/query/piles.h"
#include "tools/snapshot/query/series.h"

#include <string.h>

enum {
    FEW_ROUTES = 3,
    SHORTEST_CHAIN = 4,
    GLOBAL_DISTANCE = 2, /* recent versions of V8 put a context before the global object */
    MOST_CANDIDATES = 32 /* each costs a walk of the tree */
};

typedef struct suspect_candidate {
    uint64_t order;
    const pile *pile;
} suspect_candidate;

/* Returns the first index from `preorder` on that is a member, or else the end of the pile's
 * stretch. */
static uint32_t next_member(const suspect_search *search, const pile *pile, uint32_t preorder)
{
    uint32_t end = tree_end(&search->snapshot->tree, pile->dominator);
    while (preorder < end && !pile_has(search->piles, pile, preorder))
        preorder++;
    return preorder;
}

#define FOR_EACH_OUTERMOST(member, search, pile, tree)                                             \
    for (uint32_t member = next_member(search, pile, (pile)->dominator);                           \
         (member) < tree_end(tree, (pile)->dominator);                                             \
         (member) = next_member(search, pile, tree_end(tree, member)))

static void gather_members(suspect_search *search, const pile *pile)
{
    const tree *tree = &search->snapshot->tree;
    candidate_clear(search);
    FOR_EACH_OUTERMOST (member, search, pile, tree)
        for (uint32_t preorder = member; preorder < tree_end(tree, member); preorder++)
            bits_add(search->members, preorder);
}

static bool is_runtime_class(const char *name)
{
    return *name == '(' || !strcmp(name, "Function") ||
           !strncmp(name, "system / ", strlen("system / "));
}

/* Members that link to one another have many routes. They still have one cause if their class is
 * the program's own, or their holder is more than a global object. Code does not: that is the
 * program itself. */
static bool is_of_one_piece(const snapshot *snapshot, const pile *pile, uint32_t holder)
{
    const char *name = class_name(&snapshot->classes, pile->class_id);
    if (pile->is_mixed)
        return true;
    if (!strcmp(name, "(compiled code)"))
        return false;
    return (holder != NO_NODE &&
            (!pile->is_wide || snapshot_distance(snapshot, holder) > GLOBAL_DISTANCE)) ||
           (!is_runtime_class(name) && strcmp(name, "Object") != 0 && strcmp(name, "Array") != 0);
}

static uint32_t count_classes(suspect_search *search, const path_groups *groups)
{
    const classes *classes = &search->snapshot->classes;
    memset(search->class_sizes, 0, classes->rows.count * sizeof *search->class_sizes);
    uint32_t count = 0;
    for (size_t at = 0; at < groups->list.count; at++)
        count += !search->class_sizes[class_of(classes, groups->list.items[at].example)]++;
    return count;
}

/* Leaves `commonest` with no count if the members have no one cause. */
static bool find_cause(suspect_search *search, const pile *pile, suspect *suspect)
{
    const tree *tree = &search->snapshot->tree;
    const graph *graph = &search->snapshot->graph;
    path_groups groups = {0};
    size_bands bands = {0};
    bool has_memory = true;
    uint32_t first = next_member(search, pile, pile->dominator), largest = first;
    for (uint32_t preorder = first; preorder < tree_end(tree, pile->dominator) && has_memory;
         preorder = next_member(search, pile, preorder + 1)) {
        has_memory = path_groups_add(&groups, search->routes, preorder);
        size_bands_add(&bands, tree_retained(tree, preorder));
        suspect->shares_name =
            suspect->shares_name &&
            nodes_share_name(graph, tree_node(tree, preorder), tree_node(tree, first));
        largest = tree_retained(tree, preorder) > tree_retained(tree, largest) ? preorder : largest;
    }
    suspect->first = tree_node(tree, largest);
    suspect->is_series = pile->is_wide && size_bands_show_series(&bands);
    suspect->class_count = count_classes(search, &groups);
    /* A mixed pile may have as many small keys as it has large values. */
    for (size_t at = 0; at < groups.list.count && !pile->is_mixed; at++)
        groups.list.items[at].order = ~(uint64_t)groups.list.items[at].count;
    has_memory = has_memory && path_groups_sort(&groups);
    uint64_t alike = 0;
    for (size_t at = 0; has_memory && at < groups.list.count && at < FEW_ROUTES; at++)
        alike += groups.list.items[at].route == ROUTE_NONE ? 0 : groups.list.items[at].count;
    suspect->is_alike = 2 * alike >= pile->count;
    if (has_memory && groups.list.count && groups.list.items[0].route != ROUTE_NONE &&
        (suspect->is_alike || is_of_one_piece(search->snapshot, pile, suspect->holder)))
        suspect->commonest = groups.list.items[0];
    path_groups_release(&groups);
    return has_memory;
}

static bool examine(suspect_search *search, const pile *pile)
{
    suspect suspect = {pile->is_wide ? SUSPECT_COLLECTION : SUSPECT_CHAIN,
                       pile->count,
                       pile->retained_size,
                       .shares_name = true,
                       .other_edge = NO_EDGE,
                       .holder = holder_from(search->snapshot, pile->dominator)};
    gather_members(search, pile);
    if (2 * candidate_weigh(search, &suspect) <= pile->retained_size)
        return true;
    if (!find_cause(search, pile, &suspect))
        return false;
    if (!suspect.commonest.count)
        return true;
    if (pile->is_wide)
        suspect.other_edge =
            holder_other_edge(search->routes, suspect.commonest.example, search->members);
    uint32_t holder = suspect.holder;
    bool is_explained;
    if (!candidate_try(search, &suspect, &is_explained))
        return false;
    if (is_explained)
        bits_add(search->explained, pile->dominator);
    if (is_explained && holder != NO_NODE)
        bits_add(search->explained, search->snapshot->tree.preorders[holder]);
    return true;
}

/* A chain of closures, contexts and objects is three piles of nearly one size. Its author knows the
 * objects, so the runtime's classes give way. */
static bool examine_piles(suspect_search *search)
{
    VECTOR(suspect_candidate) candidates = {0};
    bool has_memory = true;
    for (size_t at = 0; at < search->piles->list.count && has_memory; at++) {
        const pile *pile = &search->piles->list.items[at];
        uint64_t size = pile->retained_size;
        size -= is_runtime_class(class_name(&search->snapshot->classes, pile->class_id)) ? size / 10
                                                                                         : 0;
        if (pile->spread > FEWEST_IN_PILE - 1 && (pile->is_wide || pile->depth >= SHORTEST_CHAIN))
            has_memory = VECTOR_PUSH(&candidates, (suspect_candidate){~size, pile});
    }
    has_memory =
        has_memory && keyed_sort(candidates.items, candidates.count, sizeof(suspect_candidate));
    for (size_t at = 0; at < candidates.count && at < MOST_CANDIDATES && has_memory; at++)
        has_memory = examine(search, candidates.items[at].pile);
    free(candidates.items);
    return has_memory;
}

static bool examine_singles(suspect_search *search, uint64_t least)
{
    const snapshot *snapshot = search->snapshot;
    const tree *tree = &snapshot->tree;
    for (uint32_t preorder = 1; preorder < tree->reached; preorder++) {
        uint32_t node = tree_node(tree, preorder), route = route_of(search->routes, node);
        uint64_t size = tree_shallow(tree, preorder);
        if (size < least || bits_have(search->explained, preorder) || route == ROUTE_NONE ||
            name_list_has(conventions_of(snapshot)->with_stacks,
                          snapshot_class_name(snapshot, node)))
            continue;
        suspect suspect = {SUSPECT_SINGLE,
                           1,
                           size,
                           node,
                           true,
                           1,
                           holder_from(snapshot, tree_above(tree, preorder)),
                           class_of(&snapshot->classes, node),
                           size,
                           candidate_group(search->routes, node, 1),
                           NO_EDGE,
                           .is_alike = true};
        candidate_clear(search);
        bits_add(search->members, preorder);
        bool is_explained;
        if (!candidate_try(search, &suspect, &is_explained))
            return false;
    }
    return true;
}

typedef VECTOR(uint32_t) preorder_list;

/* The roots have Python's modules by name. Those of libraries would hide a series of the user's. */
static bool is_item(const suspect_search *search, uint32_t collection, uint32_t edge)
{
    const snapshot *snapshot = search->snapshot;
    const conventions *conventions = conventions_of(snapshot);
    uint32_t node = snapshot->graph.targets[edge];
    if (node_kind_of(&snapshot->graph, collection) != NODE_SYNTHETIC)
        return routes_is_any_field(search->routes, edge);
    return node_is_listed(snapshot, node, conventions->modules) &&
           !node_is_listed(snapshot, node, conventions->globals) &&
           authors_of_module(snapshot, node) != AUTHOR_LIBRARY;
}

/* Lists the children that `preorder` holds by an index or a key, and that have no suspect in them.
 * Leaves none unless they are large enough together, and none of them has most of that. */
static bool list_items(const suspect_search *search, uint32_t preorder, uint64_t least,
                       preorder_list *items)
{
    const routes *routes = search->routes;
    const tree *tree = &search->snapshot->tree;
    const uint32_t *edges = &search->snapshot->graph.first_edge[tree_node(tree, preorder)];
    uint64_t total = 0, largest = 0;
    items->count = 0;
    FOR_EACH_CHILD (child, tree, preorder) {
        uint32_t node = tree_node(tree, child), edge = routes_last_edge(routes, node);
        if (bits_have(search->explained, child) || route_of(routes, node) == ROUTE_NONE ||
            edge < edges[0] || edge >= edges[1] ||
            !is_item(search, tree_node(tree, preorder), edge))
            continue;
        if (!VECTOR_PUSH(items, child))
            return false;
        total += tree_retained(tree, child);
        largest = tree_retained(tree, child) > largest ? tree_retained(tree, child) : largest;
    }
    if (total < least || largest > total / 2)
        items->count = 0;
    return true;
}

/* Hidden and native objects have numbered fields too, but are no collections. */
static bool may_be_collection(const snapshot *snapshot, uint32_t preorder)
{
    node_kind kind = node_kind_of(&snapshot->graph, tree_node(&snapshot->tree, preorder));
    return kind == NODE_OBJECT || kind == NODE_OTHER ||
           (kind == NODE_SYNTHETIC && snapshot->graph.origin.runtime == RUNTIME_OWN_WRITER) ||
           (kind == NODE_ARRAY &&
            holder_from(snapshot, preorder) ==
                tree_node(&snapshot->tree, tree_above(&snapshot->tree, preorder)));
}

/* Collections whose items are too few, or of too many classes, to have made a pile. From the leaves
 * up, marking as explained all that lies above a suspect. */
static bool examine_leftovers(suspect_search *search, uint64_t least)
{
    const tree *tree = &search->snapshot->tree;
    piles *piles = search->piles;
    preorder_list items = {0};
    bool has_memory = true;
    for (uint32_t preorder = tree->reached; has_memory && --preorder;) {
        if (tree_retained(tree, preorder) < least)
            continue;
        if (may_be_collection(search->snapshot, preorder))
            has_memory =
                list_items(search, preorder, least, &items) &&
                (!items.count || (piles_add_mixed(piles, items.items, items.count) &&
                                  examine(search, &piles->list.items[piles->list.count - 1])));
        if (bits_have(search->explained, preorder))
            bits_add(search->explained, tree_above(tree, preorder));
    }
    free(items.items);
    return has_memory;
}

bool pile_suspects_find(suspect_search *search)
{
    return examine_piles(search) && examine_singles(search, search->least) &&
           examine_leftovers(search, search->least);
}
