/* What a heap's memory has piled up in, and what holds it. One snapshot cannot tell a leak from a
 * cache that is meant, so these are only suspects. */
#ifndef JITLAMP_TOOLS_SNAPSHOT_QUERY_SUSPECTS_H
#define JITLAMP_TOOLS_SNAPSHOT_QUERY_SUSPECTS_H

#include "tools/snapshot/query/paths.h"

typedef enum suspect_shape {
    SUSPECT_COLLECTION,
    SUSPECT_CHAIN,
    SUSPECT_SINGLE /* one object that is large by itself */
} suspect_shape;

typedef struct suspect {
    suspect_shape shape;
    uint32_t count;
    uint64_t retained_size;
    uint32_t first;   /* the largest member that lies under no other */
    bool shares_name; /* all members have the example's name */
    uint32_t class_count;
    /* The object whose release would free them all, or NO_NODE if only the roots are such. */
    uint32_t holder;
    /* The class with the most bytes in what they retain. */
    uint32_t bulk_class;
    uint64_t bulk_size;
    path_group commonest; /* the members that share the most common route */
    /* Another reference that is enough to keep a collection's example alive, or NO_EDGE. */
    uint32_t other_edge;
} suspect;

typedef VECTOR(suspect) suspect_list;

/* The least that a suspect retains. */
uint64_t suspects_threshold(const snapshot *snapshot);

/* Appends them, the largest first. False when memory has run out. */
bool suspects_find(suspect_list *suspects, const routes *routes);

#endif
