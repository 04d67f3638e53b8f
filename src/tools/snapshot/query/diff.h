/* What changed between snapshots of one program. With two, the new objects are those of the second
 * that the first lacks. With three, they are those made between the first two that the third still
 * has, which leaves out whatever was only in use for a while. */
#ifndef JITLAMP_TOOLS_SNAPSHOT_QUERY_DIFF_H
#define JITLAMP_TOOLS_SNAPSHOT_QUERY_DIFF_H

#include "tools/snapshot/query/paths.h"

enum {
    MOST_SNAPSHOTS = 3
};

/* Any but the first compares how many objects of each class each route has. */
typedef enum diff_method {
    DIFF_BY_ID,
    DIFF_BY_WISH,
    DIFF_IDS_UNSTABLE,
    DIFF_IDS_ARE_ADDRESSES,
    DIFF_IDS_CLASH,
    DIFF_IDS_RENUMBERED
} diff_method;

typedef struct amount {
    uint64_t count;
    uint64_t size; /* shallow */
} amount;

typedef struct diff_row {
    uint64_t order;
    const snapshot *snapshot; /* one that has the class */
    uint32_t class_id;
    amount before; /* in the first snapshot */
    amount after;  /* in the last */
    amount added;
    amount removed; /* only between two */
} diff_row;

typedef struct diff {
    /* The caller fills in these, and leaves the rest zero. */
    const snapshot *snapshots[MOST_SNAPSHOTS]; /* all classed by the last one's interfaces */
    size_t count;
    diff_method method; /* DIFF_BY_ID gives way if the ids will not serve */

    /* `snapshots` are put in the order in which they were taken, if their ids or times show it. */
    bool is_reordered;
    size_t given_at[MOST_SNAPSHOTS]; /* each one's index before that */
    VECTOR(diff_row) rows;           /* those that changed, by falling growth */
    routes routes;                   /* of the last snapshot */
    /* Where the new objects are, by falling retained size. A group that lies under another one of
     * several objects is left out. */
    path_groups groups;

    name_set keys;
    uint32_t *rows_of_classes[MOST_SNAPSHOTS];
} diff;

/* False when memory has run out. Call diff_release in any case, before closing the snapshots. */
bool diff_compare(diff *diff);
void diff_release(diff *diff);

/* For the two methods' files. */
static inline diff_row *diff_row_of(const diff *diff, size_t snapshot, uint32_t node)
{
    uint32_t class_id = class_of(&diff->snapshots[snapshot]->classes, node);
    return &diff->rows.items[diff->rows_of_classes[snapshot][class_id]];
}

bool diff_count_routes(diff *diff);

#endif
