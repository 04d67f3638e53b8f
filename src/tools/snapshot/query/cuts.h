/* Which references the program has to let go of, to free some objects.
 *
 * The search follows most of their bytes from the roots to where the paths part, cuts there, and
 * marks the heap again. Whatever has survived has another holder, which the next round finds. So
 * each answer has been tried on the graph. */
#ifndef JITLAMP_TOOLS_SNAPSHOT_QUERY_CUTS_H
#define JITLAMP_TOOLS_SNAPSHOT_QUERY_CUTS_H

#include "tools/snapshot/query/liveness.h"

enum {
    MOST_HOLDERS = 6
};

typedef enum cut_kind {
    CUT_CONTENTS, /* the object is emptied */
    CUT_FIELD,    /* the field is cleared */
    CUT_ROOTS     /* the object is a group of roots, and those that lead to the objects end */
} cut_kind;

typedef struct holder {
    cut_kind kind;
    uint32_t object;
    uint32_t field; /* the nearest edge that the program named, or NO_EDGE */
    uint32_t next;  /* the edge by which most of the bytes go on */
    path path;      /* to the target of `next` */
} holder;

/* All zeros is an empty one. */
typedef struct cut {
    holder holders[MOST_HOLDERS];
    uint32_t count;
    uint64_t freed_size;
} cut;

typedef struct cut_goal {
    const uint64_t *held; /* the set of preorder indices to be freed */
    uint64_t size;
    bool is_collection;
} cut_goal;

/* Leaves some cuts in `liveness`. False when memory has run out. Call cut_release in any case. */
bool cut_find(cut *cut, liveness *liveness, const routes *routes, cut_goal goal);
void cut_release(cut *cut);

/* Whether it frees four fifths of `size`. */
static inline bool cut_suffices(const cut *cut, uint64_t size)
{
    return cut->count && cut->freed_size >= size - size / 5;
}

#endif
