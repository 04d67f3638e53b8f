#include "tools/snapshot/query/verdicts.h"

#include "tools/snapshot/query/authors.h"
#include "tools/snapshot/query/shrunk.h"

enum {
    /* One snapshot does not show when an object was made. A library's table is taken to date from
     * start-up while it is no larger than this, and has none of the user's objects. */
    LARGEST_TABLE = 4000000,
    FEWEST_OF_USERS = 8,
    /* No doubt excuses one part in so many of a heap, once that is more than LARGEST_TABLE. */
    UNDENIABLE_SHARE = 3
};

static bool has_users_objects(const snapshot *snapshot, const uint64_t *held)
{
    const graph *graph = &snapshot->graph;
    bool is_by_class = conventions_of(snapshot)->classes_are_named;
    uint32_t count = 0, end = is_by_class ? graph->node_count : graph->location_count;
    for (uint32_t at = 0; at < end && count < FEWEST_OF_USERS; at++) {
        uint32_t node = is_by_class ? at : graph->locations[at].node;
        count += bits_have(held, snapshot->tree.preorders[node]) &&
                 node_author(snapshot, node) == AUTHOR_USER;
    }
    return count == FEWEST_OF_USERS;
}

static bool cuts_roots(const cut *cut)
{
    for (uint32_t at = 0; at < cut->count; at++)
        if (cut->holders[at].kind == CUT_ROOTS)
            return true;
    return false;
}

/* What compiled code refers to, and the traces that a JIT has chained to a function. */
static bool is_held_as_code(const snapshot *snapshot, const suspect *suspect)
{
    const graph *graph = &snapshot->graph;
    for (uint32_t at = 0; at < suspect->cut.count && conventions_of(snapshot)->code_is_loaded; at++)
        if (node_kind_of(graph, suspect->cut.holders[at].object) == NODE_CODE)
            return true;
    return suspect->shape == SUSPECT_CHAIN && node_kind_of(graph, suspect->first) == NODE_CODE;
}

/* A module of Lua's is a table like any other. */
static bool is_functions_of_module(const snapshot *snapshot, const suspect *suspect)
{
    return node_kind_of(&snapshot->graph, suspect->first) == NODE_CLOSURE &&
           !strcmp(class_name(&snapshot->classes, suspect->bulk_class), "(compiled code)") &&
           authors_passes_module_table(snapshot, &suspect->cut.holders->path);
}

static bool is_held_as_modules(const snapshot *snapshot, const suspect *suspect)
{
    for (uint32_t at = 0; at < suspect->cut.count; at++)
        if (authors_holds_modules(snapshot, &suspect->cut.holders[at]))
            return true;
    return is_functions_of_module(snapshot, suspect);
}

/* A series of modules was made at run time, unless a library has them, as for its locales. What
 * modules merely share, such as interned names, may be of one size too. */
static verdict verdict_on_modules(const snapshot *snapshot, const suspect *suspect)
{
    uint32_t example = suspect->commonest.example;
    const name_list modules = {conventions_of(snapshot)->module_class};
    bool are_modules = authors_holds_modules(snapshot, suspect->cut.holders) ||
                       node_is_listed(snapshot, example, modules) ||
                       is_functions_of_module(snapshot, suspect);
    return are_modules && suspect->is_series &&
                   authors_of_module(snapshot, example) != AUTHOR_LIBRARY
               ? VERDICT_SUSPECT
               : VERDICT_PROGRAM;
}

verdict verdict_on(const snapshot *snapshot, const suspect *suspect, const uint64_t *held)
{
    const cut *cut = &suspect->cut;
    uint64_t size = suspect->retained_size;
    /* Shrinking hangs shared objects from the roots. */
    if (!cut->count || (cuts_roots(cut) && snapshot_is_shrunk(snapshot)))
        return VERDICT_NONE;
    if (suspect->shape != SUSPECT_OWNERS && is_held_as_code(snapshot, suspect))
        return VERDICT_PROGRAM;
    if (suspect->shape != SUSPECT_OWNERS && is_held_as_modules(snapshot, suspect))
        return verdict_on_modules(snapshot, suspect);
    if (!suspect->is_estimated && size > LARGEST_TABLE &&
        size > snapshot->graph.size / UNDENIABLE_SHARE)
        return VERDICT_SUSPECT;
    /* Anything is freed with all of the roots, so that shows nothing of objects that are unlike. */
    bool has_cause = cut_suffices(cut, size) && (suspect->is_alike || !cuts_roots(cut));
    if (!has_cause && (!suspect->is_alike || !has_users_objects(snapshot, held)))
        return VERDICT_NONE;
    return size <= LARGEST_TABLE && authors_is_library_state(snapshot, cut) &&
                   !has_users_objects(snapshot, held)
               ? VERDICT_LIBRARY
               : VERDICT_SUSPECT;
}
