/* An analysed snapshot, from the inside. */
#ifndef JITLAMP_TOOLS_SNAPSHOT_SNAPSHOT_H
#define JITLAMP_TOOLS_SNAPSHOT_SNAPSHOT_H

#include "tools/snapshot/classes.h"

/* A summary keeps only the graph's counts, origin and scripts, and the classes' rows. */
typedef struct jitlamp_snapshot {
    graph graph; /* without `sizes`, which the tree has */
    rules rules;
    classes classes;
    tree tree;
    wide_column distances; /* by node: see snapshot_distance */
} snapshot;

/* A flag for snapshot_open alone, for a question about the nodes and the tree. The edges are given
 * back after their last use, which saves as much memory as packing would, and takes no time. */
#define SNAPSHOT_WITHOUT_EDGES (1U << 30)

/* As jitlamp_snapshot_open, with options that have been checked. See classes_assign. */
jitlamp_status snapshot_open(const char *path, const jitlamp_snapshot_options *options,
                             const interfaces *borrowed, snapshot **opened, jitlamp_error *error);

static inline uint64_t snapshot_total_size(const snapshot *snapshot)
{
    return snapshot->graph.size + snapshot->graph.origin.extra_size;
}

/* A distance is stored so that zero is for none. */
static inline int64_t snapshot_distance(const snapshot *snapshot, uint32_t node)
{
    return (int64_t)narrow_get(&snapshot->distances, node) + JITLAMP_DISTANCE_NONE;
}

static inline uint64_t snapshot_shallow(const snapshot *snapshot, uint32_t node)
{
    return tree_shallow(&snapshot->tree, snapshot->tree.preorders[node]);
}

static inline uint64_t snapshot_retained(const snapshot *snapshot, uint32_t node)
{
    return tree_retained(&snapshot->tree, snapshot->tree.preorders[node]);
}

static inline const char *snapshot_class_name(const snapshot *snapshot, uint32_t node)
{
    return class_name(&snapshot->classes, class_of(&snapshot->classes, node));
}

/* NULL if the node has none. Not for a summary. */
static inline const script_location *snapshot_location(const snapshot *snapshot, uint32_t node)
{
    return locations_find(snapshot->graph.locations, snapshot->graph.location_count, node);
}

/* The name of a location's or a class's script, or NULL. A summary has these too. */
static inline const char *snapshot_script_name(const snapshot *snapshot, uint32_t script)
{
    return scripts_name(&snapshot->graph.scripts, script);
}

#endif
