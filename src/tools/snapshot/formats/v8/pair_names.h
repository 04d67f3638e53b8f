/* Only their names say that two of V8's edges are a pair. */
#ifndef JITLAMP_TOOLS_SNAPSHOT_FORMATS_V8_PAIR_NAMES_H
#define JITLAMP_TOOLS_SNAPSHOT_FORMATS_V8_PAIR_NAMES_H

#include "tools/snapshot/graph/pairs.h"

bool pairs_is_name(const char *name);
/* For a name of that form. */
uint64_t pairs_table_id(const char *name);

/* Fills in the pairs of the edges that were added, and indexes them. False when memory has run out.
 */
bool pairs_join(pairs *pairs, const graph *graph);

#endif
