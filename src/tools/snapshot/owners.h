/* An object's shallow size takes in the storage that it alone owns: a Map its table, an Array its
 * elements. That is DevTools' rule, and only for V8's files. */
#ifndef JITLAMP_TOOLS_SNAPSHOT_OWNERS_H
#define JITLAMP_TOOLS_SNAPSHOT_OWNERS_H

#include "tools/snapshot/graph/rules.h"

/* Changes only the sizes. False when memory has run out. */
bool owners_move_sizes(const graph *graph, const rules *rules);

#endif
