#include "tools/snapshot/query/diff.h"

#include "containers/keyed.h"
#include "tools/snapshot/query/ids.h"

#include <string.h>

/* Between processes, a script's number means nothing, and a class goes by its name alone. */
static bool spell_key(const diff *diff, const classes *classes, uint32_t class_id, text *key)
{
    class_key source =
        diff->method == DIFF_BY_ID ? classes->rows.items[class_id].key : (class_key){0};
    const char *name = class_name(classes, class_id);
    source.name = 0;
    key->count = 0;
    return text_append(key, (const char *)&source, sizeof source) &&
           text_append(key, name, strlen(name));
}

static bool add_rows(diff *diff, size_t index, text *key)
{
    const snapshot *snapshot = diff->snapshots[index];
    const classes *classes = &snapshot->classes;
    if (!COLUMN_CREATE(diff->rows_of_classes[index], classes->rows.count))
        return false;
    for (uint32_t class_id = 0; class_id < classes->rows.count; class_id++) {
        uint32_t number = spell_key(diff, classes, class_id, key)
                              ? name_set_add(&diff->keys, key->items, key->count)
                              : NO_NAME;
        if (number == NO_NAME ||
            (number == diff->rows.count &&
             !VECTOR_PUSH(&diff->rows, (diff_row){.snapshot = snapshot, .class_id = class_id})))
            return false;
        diff->rows_of_classes[index][class_id] = number;
        diff_row *row = &diff->rows.items[number];
        amount *total = !index ? &row->before : index == diff->count - 1 ? &row->after : NULL;
        if (total) {
            total->count += classes->rows.items[class_id].count;
            total->size += classes->rows.items[class_id].shallow_size;
        }
    }
    return true;
}

/* `matches` has, for each earlier snapshot, its node for each node of the last. */
static bool choose_method(diff *diff, uint32_t **matches)
{
    const snapshot *last = diff->snapshots[diff->count - 1];
    for (size_t at = 0; at < diff->count && diff->method == DIFF_BY_ID; at++) {
        const graph *graph = &diff->snapshots[at]->graph;
        if (graph->origin.ids == IDS_RENUMBERED)
            diff->method = DIFF_IDS_UNSTABLE;
        else if (graph->origin.ids == IDS_ARE_ADDRESSES)
            diff->method = DIFF_IDS_ARE_ADDRESSES;
    }
    for (size_t at = 0; at + 1 < diff->count && diff->method == DIFF_BY_ID; at++) {
        if (!COLUMN_CREATE(matches[at], last->graph.node_count) ||
            !ids_match(diff->snapshots[at], last, matches[at]))
            return false;
        if (ids_clash(diff->snapshots[at], last, matches[at]))
            diff->method = DIFF_IDS_CLASH;
        else if (ids_are_renumbered(diff->snapshots[at], last, matches[at]))
            diff->method = DIFF_IDS_RENUMBERED;
    }
    return true;
}

static void release_matches(const snapshot *last, uint32_t **matches)
{
    for (size_t at = 0; at < MOST_SNAPSHOTS - 1; at++)
        COLUMN_RELEASE(matches[at], last->graph.node_count);
}

static bool find_reversal(const diff *diff, const snapshot *first, const snapshot *second,
                          bool *is_reversed)
{
    uint64_t time = second->graph.origin.time;
    if (diff->method == DIFF_BY_ID && !time)
        return ids_show_reversal(first, second, is_reversed);
    *is_reversed = diff->method != DIFF_BY_WISH && time && time < first->graph.origin.time;
    return true;
}

/* A shell's glob puts 10 before 8, and then a leak would look like memory that was freed. */
static bool sort_snapshots(diff *diff)
{
    for (size_t next = 1; next < diff->count; next++)
        for (size_t at = next; at; at--) {
            const snapshot *first = diff->snapshots[at - 1], *second = diff->snapshots[at];
            bool is_reversed;
            if (!find_reversal(diff, first, second, &is_reversed))
                return false;
            if (!is_reversed)
                break;
            diff->snapshots[at - 1] = second;
            diff->snapshots[at] = first;
            diff->given_at[at] = diff->given_at[at - 1];
            diff->given_at[at - 1] = next;
            diff->is_reordered = true;
        }
    return true;
}

/* Ids show the order only if they hold, and a new last snapshot needs new matches. */
static bool prepare(diff *diff, uint32_t **matches)
{
    const snapshot *last = diff->snapshots[diff->count - 1];
    for (size_t at = 0; at < diff->count; at++)
        diff->given_at[at] = at;
    bool has_memory = choose_method(diff, matches) && sort_snapshots(diff);
    if (!diff->is_reordered)
        return has_memory;
    release_matches(last, matches);
    return has_memory && choose_method(diff, matches);
}

/* As in DevTools, an object that changes its class, or had no size, is removed and added. */
static bool count_ids(diff *diff, uint32_t *const *matches)
{
    const snapshot *first = diff->snapshots[0], *last = diff->snapshots[diff->count - 1];
    bool is_pair = !matches[1];
    for (size_t at = 0; at < diff->rows.count && is_pair; at++)
        diff->rows.items[at].removed = diff->rows.items[at].before;
    for (uint32_t preorder = 0; preorder < last->tree.count; preorder++) {
        uint32_t node = tree_node(&last->tree, preorder), old = matches[0][node];
        uint64_t size = tree_shallow(&last->tree, preorder);
        diff_row *row = diff_row_of(diff, diff->count - 1, node);
        if (!size || (!is_pair && (old != NO_NODE || matches[1][node] == NO_NODE)))
            continue;
        if (old != NO_NODE && snapshot_shallow(first, old) && diff_row_of(diff, 0, old) == row) {
            row->removed.count--;
            row->removed.size -= snapshot_shallow(first, old);
            continue;
        }
        row->added.count++;
        row->added.size += size;
        if (!path_groups_add(&diff->groups, &diff->routes, preorder))
            return false;
    }
    return true;
}

static bool sort_rows(diff *diff)
{
    size_t kept = 0;
    for (size_t at = 0; at < diff->rows.count; at++) {
        diff_row row = diff->rows.items[at];
        bool is_pair = diff->count == 2;
        uint64_t growth = is_pair ? row.after.size - row.before.size : row.added.size;
        row.order = INT64_MAX - growth;
        if (growth || row.added.count || row.removed.count)
            diff->rows.items[kept++] = row;
    }
    diff->rows.count = kept;
    return keyed_sort(diff->rows.items, kept, sizeof(diff_row));
}

/* The new strings of new orders need no path of their own. */
static bool drop_inner_groups(diff *diff)
{
    const routes *routes = &diff->routes;
    path_groups *groups = &diff->groups;
    uint64_t *outer; /* by route: the most that a group of several retains, there or above */
    if (!COLUMN_CREATE(outer, routes->list.count))
        return false;
    for (size_t at = 0; at < groups->list.count; at++) {
        const path_group *group = &groups->list.items[at];
        if (group->count > 1 && group->route > ROUTE_ROOT &&
            group->retained_size > outer[group->route])
            outer[group->route] = group->retained_size;
    }
    for (size_t route = ROUTE_ROOT + 1; route < routes->list.count; route++) {
        uint64_t above = outer[routes->list.items[route].parent];
        outer[route] = above > outer[route] ? above : outer[route];
    }
    size_t kept = 0;
    for (size_t at = 0; at < groups->list.count; at++) {
        path_group group = groups->list.items[at];
        if (group.route > ROUTE_ROOT &&
            group.retained_size > outer[routes->list.items[group.route].parent])
            groups->list.items[kept++] = group;
    }
    groups->list.count = kept;
    COLUMN_RELEASE(outer, routes->list.count);
    return true;
}

bool diff_compare(diff *diff)
{
    uint32_t *matches[MOST_SNAPSHOTS - 1] = {0};
    text key = {0};
    bool has_memory = prepare(diff, matches);
    const snapshot *last = diff->snapshots[diff->count - 1];
    has_memory = has_memory && routes_find(&diff->routes, last);
    for (size_t at = diff->count; at-- && has_memory;)
        has_memory = add_rows(diff, at, &key);
    has_memory = has_memory &&
                 (matches[0] && diff->method == DIFF_BY_ID ? count_ids(diff, matches)
                                                           : diff_count_routes(diff)) &&
                 sort_rows(diff) && drop_inner_groups(diff) && path_groups_sort(&diff->groups);
    release_matches(last, matches);
    free(key.items);
    return has_memory;
}

void diff_release(diff *diff)
{
    for (size_t at = 0; at < diff->count; at++)
        COLUMN_RELEASE(diff->rows_of_classes[at], diff->snapshots[at]->classes.rows.count);
    free(diff->rows.items);
    routes_release(&diff->routes);
    path_groups_release(&diff->groups);
    name_set_release(&diff->keys);
}
