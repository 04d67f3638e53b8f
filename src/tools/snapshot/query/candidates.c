#include "tools/snapshot/query/candidates.h"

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

static bool decide(suspect_search *search, suspect *suspect, bool *is_explained)
{
    verdict verdict = verdict_on(search->snapshot, suspect, search->members);
    *is_explained = verdict == VERDICT_SUSPECT || verdict == VERDICT_LIBRARY;
    if (*is_explained)
        candidate_explain(search);
    if (verdict == VERDICT_LIBRARY)
        search->suspects->library_size += suspect->retained_size;
    if (verdict == VERDICT_PROGRAM && suspect->retained_size > search->suspects->program_size)
        search->suspects->program_size = suspect->retained_size;
    const holder *sole = suspect->cut.count == 1 ? suspect->cut.holders : NULL;
    if (sole && node_kind_of(&search->snapshot->graph, sole->object) != NODE_SYNTHETIC)
        suspect->holder = sole->object;
    if (verdict == VERDICT_SUSPECT && find_path(search, suspect) &&
        VECTOR_PUSH(&search->suspects->list, *suspect))
        return true;
    suspect_release(suspect);
    return verdict != VERDICT_SUSPECT;
}

bool candidate_try(suspect_search *search, suspect *suspect, bool *is_explained)
{
    if (find_cut(search, suspect))
        return decide(search, suspect, is_explained);
    suspect_release(suspect);
    return false;
}
