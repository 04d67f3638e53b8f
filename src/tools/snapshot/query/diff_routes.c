/* A difference without ids. A class that has more objects on a route than before has gained that
 * many there. With three snapshots, what it gained counts as far as the third still has it.
 *
 * Which of two equally short paths comes first changes from run to run. So a route that is gone
 * and one that is new are taken to be the same if they end alike. And the properties of a
 * dictionary become keys once it has enough of them, so a new route with a key also takes those
 * that are gone and that differ from it only in their names. */
#include "tools/snapshot/query/diff.h"

enum {
    ENDING_STEPS = 4
};

typedef struct holding {
    amount amount;
    uint64_t retained_size;
} holding;

/* One class on one route, in each snapshot. */
typedef struct route_counts {
    diff_row *row;
    holding holdings[MOST_SNAPSHOTS];
    path_group latest; /* if the last snapshot has any */
} route_counts;

typedef struct counter {
    diff *diff;
    VECTOR(route_counts) list; /* those of the last snapshot first, the largest first */
    map by_route;
} counter;

static uint64_t key_of(const diff *diff, const diff_row *row, uint64_t hash)
{
    return hash_mix(hash, (size_t)(row - diff->rows.items));
}

static uint64_t ending_of(const routes *routes, uint32_t route)
{
    uint64_t hash = 0;
    for (int step = 0; step < ENDING_STEPS && route > ROUTE_ROOT; step++) {
        hash = hash_mix(hash, routes->list.items[route].step);
        route = routes->list.items[route].parent;
    }
    return hash;
}

/* Adds a group to the census that `known` has for `hash`, and empties it. Failing that, it starts
 * a census if `may_start`. */
static bool enter(counter *counter, size_t index, path_group *group, map *known, uint64_t hash,
                  bool may_start)
{
    diff_row *row = diff_row_of(counter->diff, index, group->example);
    uint64_t key = key_of(counter->diff, row, hash);
    size_t number = map_get(known, key);
    if (!group->count || (!number && !may_start))
        return true;
    if (!number && (!VECTOR_PUSH(&counter->list, (route_counts){.row = row, .latest = *group}) ||
                    !map_put(known, key, number = counter->list.count)))
        return false;
    holding *holding = &counter->list.items[number - 1].holdings[index];
    holding->amount.count += group->count;
    holding->amount.size += group->shallow_size;
    holding->retained_size += group->retained_size;
    group->count = 0;
    return true;
}

/* The routes of the last snapshot that an earlier one lacks, by how they end, and by their classes
 * if they have a key. */
static bool list_new_routes(const counter *counter, size_t index, map *by_ending, map *by_classes)
{
    const diff *diff = counter->diff;
    for (size_t number = counter->list.count; number; number--) {
        const route_counts *counts = &counter->list.items[number - 1];
        if (!counts->holdings[diff->count - 1].amount.count || counts->holdings[index].amount.count)
            continue;
        const route *route = &diff->routes.list.items[counts->latest.route];
        if (!map_put(by_ending,
                     key_of(diff, counts->row, ending_of(&diff->routes, counts->latest.route)),
                     number) ||
            (route->has_key &&
             !map_put(by_classes, key_of(diff, counts->row, route->classes_hash), number)))
            return false;
    }
    return true;
}

static bool take_census(counter *counter, size_t index, const routes *routes)
{
    const tree *tree = &routes->snapshot->tree;
    path_groups groups = {0};
    map by_ending = {0}, by_classes = {0};
    bool has_memory = true, is_last = index == counter->diff->count - 1;
    for (uint32_t preorder = 0; preorder < tree->count && has_memory; preorder++)
        has_memory = !tree_shallow(tree, preorder) || path_groups_add(&groups, routes, preorder);
    has_memory = has_memory && path_groups_sort(&groups);
    for (size_t at = 0; at < groups.list.count && has_memory; at++) {
        path_group *group = &groups.list.items[at];
        has_memory = enter(counter, index, group, &counter->by_route,
                           routes->list.items[group->route].hash, is_last);
    }
    has_memory = has_memory && list_new_routes(counter, index, &by_ending, &by_classes);
    for (size_t at = 0; at < groups.list.count && has_memory; at++) {
        path_group *group = &groups.list.items[at];
        has_memory =
            enter(counter, index, group, &by_classes, routes->list.items[group->route].classes_hash,
                  false) &&
            enter(counter, index, group, &by_ending, ending_of(routes, group->route), true);
    }
    map_release(&by_ending);
    map_release(&by_classes);
    path_groups_release(&groups);
    return has_memory;
}

/* How far both later values lie above the first. */
static uint64_t gain(uint64_t first, uint64_t second, uint64_t last)
{
    uint64_t later = second < last ? second : last;
    return later > first ? later - first : 0;
}

static bool settle(diff *diff, const route_counts *counts)
{
    const holding *first = &counts->holdings[0], *second = &counts->holdings[1];
    const holding *last = &counts->holdings[diff->count - 1];
    if (diff->count == 2 && last->amount.count < first->amount.count) {
        counts->row->removed.count += first->amount.count - last->amount.count;
        counts->row->removed.size += gain(last->amount.size, first->amount.size, UINT64_MAX);
    }
    path_group group = counts->latest;
    group.count = (uint32_t)gain(first->amount.count, second->amount.count, last->amount.count);
    group.shallow_size = gain(first->amount.size, second->amount.size, last->amount.size);
    group.retained_size = gain(first->retained_size, second->retained_size, last->retained_size);
    group.order = ~group.retained_size;
    if (!group.count)
        return true;
    counts->row->added.count += group.count;
    counts->row->added.size += group.shallow_size;
    return VECTOR_PUSH(&diff->groups.list, group);
}

bool diff_count_routes(diff *diff)
{
    counter counter = {.diff = diff};
    bool has_memory = take_census(&counter, diff->count - 1, &diff->routes);
    for (size_t index = 0; index + 1 < diff->count && has_memory; index++) {
        routes routes;
        has_memory =
            routes_find(&routes, diff->snapshots[index]) && take_census(&counter, index, &routes);
        routes_release(&routes);
    }
    for (size_t at = 0; at < counter.list.count && has_memory; at++)
        has_memory = settle(diff, &counter.list.items[at]);
    free(counter.list.items);
    map_release(&counter.by_route);
    return has_memory;
}
