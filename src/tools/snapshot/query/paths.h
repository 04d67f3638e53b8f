/* Why nodes are alive: one path spelled out, and nodes grouped by their routes. */
#ifndef JITLAMP_TOOLS_SNAPSHOT_QUERY_PATHS_H
#define JITLAMP_TOOLS_SNAPSHOT_QUERY_PATHS_H

#include "tools/snapshot/query/routes.h"

typedef struct hop {
    uint32_t edge;
    /* If not 0, this hop and those before it, `period` in all, come `times` times in a row. They
     * are the last round, so the next hop does leave this one's target. */
    uint32_t period;
    uint32_t times;
    bool may_differ; /* among the members of a group, because their paths have parted */
} hop;

typedef VECTOR(hop) path;

/* The nodes of one class that share a route; or the like edges that lead to one node. */
typedef struct path_group {
    uint64_t order; /* for sorting */
    uint64_t shallow_size;
    uint64_t retained_size; /* a member that another retains counts once */
    uint32_t count;
    uint32_t route;
    uint32_t example;    /* the farthest member, and of those the largest */
    uint32_t edge;       /* the last of the example's path, or NO_EDGE if it has none */
    uint32_t other_edge; /* likewise for some other member */
    uint32_t covered_end;
    bool shares_name; /* all members have the example's name */
} path_group;

/* All zeros is an empty set. */
typedef struct path_groups {
    VECTOR(path_group) list;
    map by_key;
} path_groups;

/* All of these are false when memory has run out. */

/* The path of a group's example, from the root. It is empty if there is none. */
bool path_of_group(path *path, const routes *routes, const path_group *group);

/* The path with these edges, of which the one from the root is the last. */
bool path_of_edges(path *path, const routes *routes, const uint32_t *edges, size_t count);

/* Adds the node with a preorder index. The indices must come in rising order. */
bool path_groups_add(path_groups *groups, const routes *routes, uint32_t preorder);
/* Puts the groups in falling order of retained size. Nothing can be added afterwards. */
bool path_groups_sort(path_groups *groups);

/* Groups and sorts the nodes that have a bit in `nodes`. */
bool path_groups_of_nodes(path_groups *groups, const routes *routes, const uint64_t *nodes);

/* Groups every strong reference to `node` whose source is alive without it, the shortest first. */
bool path_groups_of_references(path_groups *groups, const routes *routes, uint32_t node);

void path_groups_release(path_groups *groups);

#endif
