/* A smaller snapshot, in which the objects that retain most keep their ids, names, dominators and
 * retained sizes. Under each of them, a few nodes stand for all the rest that it retains. */
#ifndef JITLAMP_TOOLS_SNAPSHOT_QUERY_SHRINK_H
#define JITLAMP_TOOLS_SNAPSHOT_QUERY_SHRINK_H

#include "tools/snapshot/query/draft.h"
#include "tools/snapshot/snapshot.h"

/* Keeps at most `most` objects, and says in `kept` how many. `draft` is empty, and is to be
 * released in any case. False when memory has run out. */
bool shrink_into(draft *draft, const snapshot *snapshot, size_t most, size_t *kept);

#endif
