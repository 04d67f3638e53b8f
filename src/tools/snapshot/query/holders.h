/* Who holds an object, in the terms of the program and not of its runtime. */
#ifndef JITLAMP_TOOLS_SNAPSHOT_QUERY_HOLDERS_H
#define JITLAMP_TOOLS_SNAPSHOT_QUERY_HOLDERS_H

#include "tools/snapshot/query/routes.h"

/* Whether a node is a part of another that only the runtime knows of, as a Map's table is. */
bool holder_is_storage(const snapshot *snapshot, uint32_t node);

/* The object at `preorder`, or the one that it serves if it is the runtime's own storage. NO_NODE
 * for the roots. */
uint32_t holder_from(const snapshot *snapshot, uint32_t preorder);

/* If `node` is the runtime's wrapper, the function or object of the program's that has most of its
 * size. Otherwise NO_NODE. */
uint32_t holder_contents(const snapshot *snapshot, uint32_t node);

/* A reference that would keep `node` alive without the holder on its shortest path, or NO_EDGE.
 * Its own path passes none of the preorder indices in `avoided`. */
uint32_t holder_other_edge(const routes *routes, uint32_t node, const uint64_t *avoided);

#endif
