/* Threads and contexts are taken first, since a pile inside them would have no one holder. The
 * piles come next. Last, the bytes that are still unexplained are searched for chains and
 * collections that the dominator tree does not show. If nothing is found, smaller piles are tried,
 * since a leak may have a few owners that each stay under the least size. */
#include "tools/snapshot/query/suspects.h"

#include "tools/snapshot/query/conventions.h"
#include "tools/snapshot/query/pile_suspects.h"
#include "tools/snapshot/query/scattered.h"
#include "tools/snapshot/query/series.h"
#include "tools/snapshot/query/weak_paths.h"

enum {
    LEAST_SHARE = 20, /* one part in so many of the heap */
    LEAST_BYTES = 1000000,
    SMALL_HEAP_SHARE = 4,
    LEAST_IN_LUA = 64000,  /* whose standard library is most of an empty program's heap */
    SMALL_PILE_SHARE = 4,  /* of the least size */
    SMALL_PILES_SHARE = 4, /* of the heap, that such piles need together */
    MOST_SCATTERED = 3     /* each costs several walks of the graph */
};

static bool is_from_lua(const origin *origin)
{
    return origin->note.items && name_list_begins((name_list){"Lua"}, origin->note.items);
}

uint64_t suspects_threshold(const snapshot *snapshot)
{
    uint64_t size = snapshot->graph.size;
    uint64_t least = size / SMALL_HEAP_SHARE < LEAST_BYTES ? size / SMALL_HEAP_SHARE : LEAST_BYTES;
    least = least > size / LEAST_SHARE ? least : size / LEAST_SHARE;
    uint64_t floor = is_from_lua(&snapshot->graph.origin) ? LEAST_IN_LUA : 1;
    return least > floor ? least : floor;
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
    size_bands bands = {0};
    for (uint32_t at = 0; at < count; at++) {
        suspect.class_count += !search->class_sizes[class_of(classes, found->members.items[at])]++;
        size_bands_add(&bands, (uint64_t)search->liveness.weights[found->members.items[at]]);
    }
    suspect.is_series = shape == SUSPECT_COLLECTION && size_bands_show_series(&bands);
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
    if (!search->suspects->list.count)
        search->suspects->owner_count = found.owner_count;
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

static void sort_by_size(suspect_vector *list)
{
    if (list->count)
        qsort(list->items, list->count, sizeof(suspect), compare_size);
}

static void release_all(suspect_vector *list)
{
    while (list->count)
        suspect_release(&list->items[--list->count]);
}

static bool examine_small_piles(suspect_search *search)
{
    suspect_list *suspects = search->suspects;
    uint64_t least = search->least, total = 0;
    search->least = least / SMALL_PILE_SHARE + 1;
    suspects->are_small = true;
    piles_release(search->piles);
    if (!piles_find(search->piles, search->snapshot, search->least) || !pile_suspects_find(search))
        return false;
    for (size_t at = 0; at < suspects->list.count; at++) {
        const suspect *each = &suspects->list.items[at];
        total += cut_suffices(&each->cut, each->retained_size) ? each->retained_size : 0;
    }
    if (total < least || total < search->snapshot->graph.size / SMALL_PILES_SHARE)
        release_all(&suspects->list);
    suspects->are_small = suspects->list.count > 1;
    return true;
}

/* Modules that were set aside may turn out to have a suspect in them. */
static void drop_explained_modules(suspect_search *search)
{
    suspect_vector *list = &search->suspects->set_aside;
    size_t kept = 0;
    for (size_t at = 0; at < list->count; at++) {
        suspect *each = &list->items[at];
        if (each->verdict == VERDICT_PROGRAM &&
            bits_have(search->explained, search->snapshot->tree.preorders[each->first]))
            suspect_release(each);
        else
            list->items[kept++] = *each;
    }
    list->count = kept;
}

static bool examine_all(suspect_search *search)
{
    suspect_list *suspects = search->suspects;
    suspects->unreachable_size = measure_unreachable(&search->liveness);
    if (!examine_owners(search) || !pile_suspects_find(search) || !examine_mixed_chain(search) ||
        !examine_shared_items(search))
        return false;
    if (!suspects->list.count)
        return examine_small_piles(search);
    drop_explained_modules(search);
    return true;
}

static bool measure_soft(suspect_list *suspects, const routes *routes)
{
    if (!conventions_of(routes->snapshot)->soft_class || !suspects->unreachable_size)
        return true;
    weak_paths found;
    bool has_memory = weak_paths_find(&found, routes);
    suspects->soft_size =
        found.soft_size < suspects->unreachable_size ? found.soft_size : suspects->unreachable_size;
    suspects->unreachable_size -= suspects->soft_size;
    weak_paths_release(&found);
    return has_memory;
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
                      COLUMN_CREATE(search.set_aside, bits_rows(snapshot->tree.count)) &&
                      COLUMN_CREATE(search.members, bits_rows(snapshot->tree.count)) &&
                      COLUMN_CREATE(search.class_sizes, snapshot->classes.rows.count) &&
                      liveness_create(&search.liveness, snapshot) && examine_all(&search);
    piles_release(&piles);
    liveness_release(&search.liveness);
    COLUMN_RELEASE(search.explained, bits_rows(snapshot->tree.count));
    COLUMN_RELEASE(search.set_aside, bits_rows(snapshot->tree.count));
    COLUMN_RELEASE(search.members, bits_rows(snapshot->tree.count));
    COLUMN_RELEASE(search.class_sizes, snapshot->classes.rows.count);
    sort_by_size(&suspects->list);
    sort_by_size(&suspects->set_aside);
    return has_memory && measure_soft(suspects, routes);
}

void suspects_release(suspect_list *suspects)
{
    release_all(&suspects->list);
    release_all(&suspects->set_aside);
    free(suspects->list.items);
    free(suspects->set_aside.items);
}
