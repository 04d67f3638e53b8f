/* Finding the same object in two snapshots, by its id. */
#ifndef JITLAMP_TOOLS_SNAPSHOT_QUERY_IDS_H
#define JITLAMP_TOOLS_SNAPSHOT_QUERY_IDS_H

#include "tools/snapshot/snapshot.h"

/* The first node that has the id, or NO_NODE. It looks at every node. */
uint32_t ids_find(const snapshot *snapshot, uint64_t id);

/* Fills in, for each node of `later`, the node of `earlier` with its id, or NO_NODE. False when
 * memory has run out. */
bool ids_match(const snapshot *earlier, const snapshot *later, uint32_t *matches);

/* Two processes hand out the same ids, but to objects of different kinds. */
bool ids_clash(const snapshot *earlier, const snapshot *later, const uint32_t *matches);

/* Whether each file numbers its nodes afresh, so that equal ids mean nothing. */
bool ids_are_renumbered(const snapshot *earlier, const snapshot *later, const uint32_t *matches);

/* For two snapshots of one V8 process: whether `second` was plainly taken before `first`. False
 * when memory has run out. */
bool ids_show_reversal(const snapshot *first, const snapshot *second, bool *is_reversed);

#endif
