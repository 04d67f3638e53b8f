/* Threads and contexts are taken first, since a pile inside them would have no one holder. The
 * piles come next. Last, the bytes that are still unexplained are searched for chains and
 * collections that the dominator tree does not show. */
#include "tools/snapshot/query/suspects.h"

#include "tools/snapshot/query/conventions.h"
#include "tools/snapshot/query/pile_suspects.h"
#include "tools/snapshot/query/scattered.h"

enum {
    LEAST_SHARE = 20, /* one part in so many of the heap */
    LEAST_BYTES = 1000000,
    SMALL_HEAP_SHARE = 4,
    MOST_SCATTERED = 3 /* each costs several walks of the graph */
};

uint64_t suspects_threshold(const snapshot *snapshot)
{
    uint64_t size = snapshot->graph.size;
    uint64_t least = size / SMALL_HEAP_SHARE < LEAST_BYTES ? size / SMALL_HEAP_SHARE : LEAST_BYTES;
    least = least > size / LEAST_SHARE ? least : size / LEAST_SHARE;
    return least ? least : 1;
}

static suspect suspect_of_scattered(suspect_search *search, const scattered *found,
                                    suspect_shape shape)
{
    const classes *classes = &search->snapshot->classes;
    uint32_t first = found->example, count = (uint32_t)found->members.count;
    suspect suspect = {shape,
                       count,
                       found->size,
                       first,
                       .holder = NO_NODE,
                       .commonest = candidate_group(search->routes, first, count),
                       .other_edge = NO_EDGE,
                       .is_alike = shape == SUSPECT_OWNERS,
                       .is_estimated = shape != SUSPECT_OWNERS};
    memset(search->class_sizes, 0, classes->rows.count * sizeof *search->class_sizes);
    for (uint32_t at = 0; at < count; at++)
        suspect.class_count += !search->class_sizes[class_of(classes, found->members.items[at])]++;
    candidate_weigh(search, &suspect);
    return suspect;
}

static bool has_candidate(const suspect_search *search, const scattered *found)
{
    return found->members.count && found->size >= search->least &&
           route_of(search->routes, found->example) > ROUTE_ROOT;
}

static bool examine_scattered(suspect_search *search, const scattered *found, suspect_shape shape)
{
    suspect suspect = suspect_of_scattered(search, found, shape);
    bool is_explained;
    return candidate_try(search, &suspect, &is_explained);
}

static bool examine_owners(suspect_search *search)
{
    scattered found = {.held = search->members};
    bool has_memory =
        scattered_find_owners(&found, &search->liveness) &&
        (!has_candidate(search, &found) || examine_scattered(search, &found, SUSPECT_OWNERS));
    free(found.members.items);
    return has_memory;
}

static bool examine_shared_items(suspect_search *search)
{
    scattered found = {.held = search->members};
    bool has_memory = true;
    for (int round = 0; round < MOST_SCATTERED && has_memory; round++) {
        has_memory = scattered_find_items(&found, &search->liveness, search->routes,
                                          search->explained, search->least);
        if (!has_memory || !has_candidate(search, &found))
            break;
        has_memory = examine_scattered(search, &found, SUSPECT_COLLECTION);
        candidate_explain(search);
    }
    free(found.members.items);
    return has_memory;
}

static bool examine_mixed_chain(suspect_search *search)
{
    scattered found = {.held = search->members};
    bool has_memory =
        scattered_find_chain(&found, &search->liveness, search->explained) &&
        (!has_candidate(search, &found) || examine_scattered(search, &found, SUSPECT_CHAIN));
    free(found.members.items);
    return has_memory;
}

static uint64_t measure_unreachable(const liveness *liveness)
{
    const snapshot *snapshot = liveness->snapshot;
    const name_list garbage = {conventions_of(snapshot)->garbage};
    uint64_t size = 0;
    for (uint32_t preorder = 0; preorder < snapshot->tree.count; preorder++) {
        uint32_t node = tree_node(&snapshot->tree, preorder);
        if (!bits_have(liveness->alive, node))
            size += tree_shallow(&snapshot->tree, preorder);
        else if (node_kind_of(&snapshot->graph, node) == NODE_SYNTHETIC &&
                 node_is_listed(snapshot, node, garbage))
            size += tree_retained(&snapshot->tree, preorder);
    }
    return size;
}

static int compare_size(const void *left, const void *right)
{
    const suspect *one = left, *other = right;
    if (one->retained_size != other->retained_size)
        return one->retained_size > other->retained_size ? -1 : 1;
    return (one->commonest.example > other->commonest.example) -
           (one->commonest.example < other->commonest.example);
}

bool suspects_find(suspect_list *suspects, const routes *routes)
{
    const snapshot *snapshot = routes->snapshot;
    piles piles;
    suspect_search search = {.suspects = suspects,
                             .piles = &piles,
                             .routes = routes,
                             .snapshot = snapshot,
                             .least = suspects_threshold(snapshot)};
    bool has_memory = piles_find(&piles, snapshot, search.least) &&
                      COLUMN_CREATE(search.explained, bits_rows(snapshot->tree.count)) &&
                      COLUMN_CREATE(search.members, bits_rows(snapshot->tree.count)) &&
                      COLUMN_CREATE(search.class_sizes, snapshot->classes.rows.count) &&
                      liveness_create(&search.liveness, snapshot);
    if (has_memory)
        suspects->unreachable_size = measure_unreachable(&search.liveness);
    has_memory = has_memory && examine_owners(&search) && pile_suspects_find(&search) &&
                 examine_mixed_chain(&search) && examine_shared_items(&search);
    piles_release(&piles);
    liveness_release(&search.liveness);
    COLUMN_RELEASE(search.explained, bits_rows(snapshot->tree.count));
    COLUMN_RELEASE(search.members, bits_rows(snapshot->tree.count));
    COLUMN_RELEASE(search.class_sizes, snapshot->classes.rows.count);
    if (suspects->list.count)
        qsort(suspects->list.items, suspects->list.count, sizeof(suspect), compare_size);
    return has_memory;
}

void suspects_release(suspect_list *suspects)
{
    for (size_t at = 0; at < suspects->list.count; at++)
        suspect_release(&suspects->list.items[at]);
    free(suspects->list.items);
}
