/* Knowing a file that `jitlamp heap shrink` wrote. Most of its objects and references are gone, so
 * what is worked out from those is wrong. */
#ifndef JITLAMP_TOOLS_SNAPSHOT_QUERY_SHRUNK_H
#define JITLAMP_TOOLS_SNAPSHOT_QUERY_SHRUNK_H

#include "tools/snapshot/query/conventions.h"

static inline bool snapshot_is_shrunk(const snapshot *snapshot)
{
    const graph *graph = &snapshot->graph;
    for (uint32_t node = 0; graph->origin.ids == IDS_RENUMBERED && node < graph->node_count; node++)
        if (node_is_listed(snapshot, node, (name_list){"(more: "}))
            return true;
    return false;
}

#endif
