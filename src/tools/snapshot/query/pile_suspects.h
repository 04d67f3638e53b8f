/* The suspects that the dominator tree shows: piles, large objects, and mixed collections. */
#ifndef JITLAMP_TOOLS_SNAPSHOT_QUERY_PILE_SUSPECTS_H
#define JITLAMP_TOOLS_SNAPSHOT_QUERY_PILE_SUSPECTS_H

#include "tools/snapshot/query/candidates.h"

/* False when memory has run out. */
bool pile_suspects_find(suspect_search *search);

#endif
