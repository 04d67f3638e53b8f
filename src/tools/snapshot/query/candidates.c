#include "tools/snapshot/query/candidates.h"

#include "tools/snapshot/query/conventions.h"
#include "tools/snapshot/query/verdicts.h"

void candidate_clear(suspect_search *search)
{
    memset(search->members, 0,
           COLUMN_BYTES(search->members, bits_rows(search->snapshot->tree.count)));
}

uint64_t candidate_weigh(suspect_search *search, suspect *suspect)
{
    const tree *tree = &search->snapshot->tree;
    const classes *classes = &search->snapshot->classes;
    memset(search->class_sizes, 0, classes->rows.count * sizeof *search->class_sizes);
    uint64_t fresh = 0;
    for (size_t row = 0; row <= bits_rows(tree->count); row++)
        for (uint64_t bits = search->members[row]; bits; bits &= bits - 1) {
            uint32_t preorder = (uint32_t)(row * 64 + (size_t)__builtin_ctzll(bits));
            uint32_t class_id = class_of(classes, tree_node(tree, preorder));
            uint64_t size = tree_shallow(tree, preorder);
            fresh += bits_have(search->explained, preorder) ? 0 : size;
            if ((search->class_sizes[class_id] += size) > suspect->bulk_size) {
                suspect->bulk_class = class_id;
                suspect->bulk_size = search->class_sizes[class_id];
            }
        }
    return fresh;
}

void candidate_explain(suspect_search *search)
{
    for (size_t row = 0; row <= bits_rows(search->snapshot->tree.count); row++)
        search->explained[row] |= search->members[row];
}

path_group candidate_group(const routes *routes, uint32_t example, uint32_t count)
{
    return (path_group){.count = count,
                        .route = route_of(routes, example),
                        .example = example,
                        .edge = routes_last_edge(routes, example),
                        .other_edge = NO_EDGE};
}

static bool passes(const graph *graph, const path *path, const holder *holder)
{
    for (size_t at = 0; at < path->count; at++) {
        uint32_t edge = path->items[at].edge;
        if (holder->field == NO_EDGE ? graph->targets[edge] == holder->object
                                     : edge == holder->field)
            return true;
    }
    return holder->object == graph->root;
}

/* The example's shortest path may miss the first holder, as when it starts at a leaked context or
 * goes by a weak map's key. Then the path that the collector would take is shown. */
static bool find_path(suspect_search *search, suspect *suspect)
{
    if (!path_of_group(&suspect->path, search->routes, &suspect->commonest))
        return false;
    if (passes(&search->snapshot->graph, &suspect->path, suspect->cut.holders) &&
        suspect->shape != SUSPECT_OWNERS)
        return true;
    liveness_restore(&search->liveness);
    uint32_t example = suspect->commonest.example;
    if (!bits_have(search->liveness.alive, example))
        return true;
    if (!liveness_path(&suspect->path, &search->liveness, search->routes, example))
        return false;
    suspect->path.items[suspect->path.count - 1].may_differ = suspect->count > 1;
    return true;
}

static bool find_cut(suspect_search *search, suspect *suspect)
{
    cut_goal goal = {search->members, suspect->retained_size, suspect->shape == SUSPECT_COLLECTION};
    return cut_find(&suspect->cut, &search->liveness, search->routes, goal);
}

static uint64_t size_outside(const suspect_search *search, const uint64_t *known)
{
    const tree *tree = &search->snapshot->tree;
    uint64_t size = 0;
    for (size_t row = 0; row <= bits_rows(tree->count); row++)
        for (uint64_t bits = search->members[row] & ~known[row]; bits; bits &= bits - 1)
            size += tree_shallow(tree, (uint32_t)(row * 64 + (size_t)__builtin_ctzll(bits)));
    return size;
}

static void count_detached(const suspect_search *search, suspect *suspect)
{
    const snapshot *snapshot = search->snapshot;
    static const name_list frames = {DETACHED_PREFIX "system / NativeContext"};
    static const name_list nodes = {DETACHED_PREFIX "<", DETACHED_PREFIX "HTML"};
    for (uint32_t node = 0; node < snapshot->graph.node_count; node++) {
        node_kind kind = node_kind_of(&snapshot->graph, node);
        if ((kind != NODE_NATIVE && kind != NODE_HIDDEN) ||
            !bits_have(search->members, snapshot->tree.preorders[node]))
            continue;
        suspect->detached_frames += node_is_listed(snapshot, node, frames);
        suspect->detached_nodes += node_is_listed(snapshot, node, nodes);
    }
}

static bool has_holder(const cut *cut, const holder *wanted)
{
    for (const holder *each = cut->holders; each < cut->holders + cut->count; each++)
        if (each->kind == CUT_CONTENTS && wanted->kind == CUT_CONTENTS &&
            each->object == wanted->object)
            return true;
    return false;
}

static bool passes_class(const snapshot *snapshot, const path *path, uint32_t example)
{
    for (size_t at = 0; at < path->count; at++)
        if (class_of(&snapshot->classes, snapshot->graph.targets[path->items[at].edge]) ==
            class_of(&snapshot->classes, example))
            return true;
    return false;
}

/* Whether the members of `inner` are parts of those of `outer`, that several of them share or that
 * an index has too. The same collections then hold both. */
static bool is_part_of(const snapshot *snapshot, const suspect *inner, const suspect *outer)
{
    uint32_t example = outer->commonest.example;
    bool is_within = passes_class(snapshot, &inner->path, example);
    for (uint32_t at = 0; at < inner->cut.count; at++) {
        if (!has_holder(&outer->cut, &inner->cut.holders[at]))
            return false;
        is_within |= passes_class(snapshot, &inner->cut.holders[at].path, example);
    }
    return is_within;
}

/* One leak makes one suspect. The sizes add up, since `fresh_size` leaves out what both have. */
static bool join_earlier(suspect_search *search, suspect *later, uint64_t fresh_size)
{
    suspect_vector *list = &search->suspects->list;
    for (suspect *earlier = list->items; earlier != list->items + list->count; earlier++) {
        bool is_outer = is_part_of(search->snapshot, earlier, later);
        if (!is_outer && !is_part_of(search->snapshot, later, earlier))
            continue;
        suspect joined = is_outer ? *later : *earlier;
        const suspect *bulkier = later->bulk_size > earlier->bulk_size ? later : earlier;
        uint64_t kept_size = later->retained_size - later->cut.freed_size;
        joined.retained_size = earlier->retained_size + fresh_size;
        joined.cut.freed_size =
            earlier->cut.freed_size + (fresh_size > kept_size ? fresh_size - kept_size : 0);
        joined.bulk_class = bulkier->bulk_class;
        joined.bulk_size = bulkier->bulk_size;
        suspect_release(is_outer ? earlier : later);
        *earlier = joined;
        return true;
    }
    return false;
}

/* This and the next take over the suspect if they succeed. */
static bool accuse(suspect_search *search, suspect *suspect)
{
    const holder *sole = suspect->cut.count == 1 ? suspect->cut.holders : NULL;
    if (sole && node_kind_of(&search->snapshot->graph, sole->object) != NODE_SYNTHETIC)
        suspect->holder = sole->object;
    count_detached(search, suspect);
    suspect_vector *list = &search->suspects->list;
    return find_path(search, suspect) &&
           ((list->count &&
             join_earlier(search, suspect, size_outside(search, search->explained))) ||
            VECTOR_PUSH(list, *suspect));
}

static suspect *find_same_table(const suspect_vector *piles, const suspect *pile)
{
    for (size_t at = 0; at < piles->count; at++)
        if (piles->items[at].verdict == pile->verdict &&
            has_holder(&piles->items[at].cut, pile->cut.holders))
            return &piles->items[at];
    return NULL;
}

/* Modules are searched further for leaks, so the same bytes and the same table may come up again.
 */
static bool set_aside(suspect_search *search, suspect *pile)
{
    suspect_vector *piles = &search->suspects->set_aside;
    uint64_t fresh_size = search->suspects->are_small ? 0 : size_outside(search, search->set_aside);
    suspect *earlier = find_same_table(piles, pile);
    if (2 * fresh_size > pile->retained_size) {
        for (size_t row = 0; row <= bits_rows(search->snapshot->tree.count); row++)
            search->set_aside[row] |= search->members[row];
        if (!earlier)
            return VECTOR_PUSH(piles, *pile);
        earlier->retained_size += fresh_size;
    }
    suspect_release(pile);
    return true;
}

static bool decide(suspect_search *search, suspect *suspect, bool *is_explained)
{
    verdict verdict = suspect->verdict = verdict_on(search->snapshot, suspect, search->members);
    *is_explained = verdict == VERDICT_SUSPECT || verdict == VERDICT_LIBRARY;
    bool is_taken = verdict == VERDICT_SUSPECT
                        ? accuse(search, suspect)
                        : verdict != VERDICT_NONE && set_aside(search, suspect);
    if (!is_taken)
        suspect_release(suspect);
    if (*is_explained)
        candidate_explain(search);
    return is_taken || verdict == VERDICT_NONE;
}

bool candidate_try(suspect_search *search, suspect *suspect, bool *is_explained)
{
    if (find_cut(search, suspect))
        return decide(search, suspect, is_explained);
    suspect_release(suspect);
    return false;
}
