/* The search for leaks in one snapshot. That cannot tell a leak from a cache that is meant, so it
 * finds only suspects. */
#ifndef JITLAMP_TOOLS_SNAPSHOT_QUERY_SUSPECTS_H
#define JITLAMP_TOOLS_SNAPSHOT_QUERY_SUSPECTS_H

#include "tools/snapshot/query/suspect.h"

/* The least that a suspect retains. */
uint64_t suspects_threshold(const snapshot *snapshot);

/* False when memory has run out. Call suspects_release in any case. */
bool suspects_find(suspect_list *suspects, const routes *routes);
void suspects_release(suspect_list *suspects);

#endif
