#include "tools/snapshot/query/verdicts.h"

#include "tools/snapshot/query/authors.h"
#include "tools/snapshot/query/conventions.h"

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
    uint32_t count = 0;
    for (uint32_t at = 0; at < graph->location_count && count < FEWEST_OF_USERS; at++) {
        uint32_t node = graph->locations[at].node;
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

verdict verdict_on(const snapshot *snapshot, const suspect *suspect, const uint64_t *held)
{
    const cut *cut = &suspect->cut;
    uint64_t size = suspect->retained_size;
    if (!cut->count)
        return VERDICT_NONE;
    if (suspect->shape != SUSPECT_OWNERS && authors_is_program(snapshot, cut))
        return VERDICT_PROGRAM;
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
