/* What a heap's memory has piled up in, and what holds it. */
#ifndef JITLAMP_TOOLS_SNAPSHOT_QUERY_SUSPECT_H
#define JITLAMP_TOOLS_SNAPSHOT_QUERY_SUSPECT_H

#include "tools/snapshot/query/cuts.h"

typedef enum suspect_shape {
    SUSPECT_COLLECTION,
    SUSPECT_CHAIN,
    SUSPECT_SINGLE, /* one object that is large by itself */
    SUSPECT_OWNERS  /* threads or contexts */
} suspect_shape;

typedef enum verdict {
    VERDICT_SUSPECT,
    VERDICT_LIBRARY, /* small, and a library's own */
    VERDICT_PROGRAM, /* modules, or their code */
    VERDICT_NONE     /* objects with no one cause */
} verdict;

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
    bool is_alike; /* most members are on a few routes */
    /* Its size is that of all that the members lead to first, which others may need too. */
    bool is_estimated;
    bool is_series; /* see series.h */
    verdict verdict;
    /* What it retains of iframes and DOM nodes that are in no page. */
    uint32_t detached_frames;
    uint32_t detached_nodes;
    cut cut;
    path path; /* to the example of `commonest` */
} suspect;

static inline void suspect_release(suspect *suspect)
{
    cut_release(&suspect->cut);
    free(suspect->path.items);
}

typedef VECTOR(suspect) suspect_vector;

/* All zeros is an empty one. */
typedef struct suspect_list {
    /* Each has the largest first. Those that are set aside have no path. */
    suspect_vector list;
    suspect_vector set_aside;
    bool are_small;            /* no suspect has the least size, but together they are large */
    uint32_t owner_count;      /* of threads or contexts, unless they are a suspect */
    uint64_t unreachable_size; /* of what only waits for the collector */
    uint64_t soft_size;        /* of what only soft references hold */
} suspect_list;

#endif
