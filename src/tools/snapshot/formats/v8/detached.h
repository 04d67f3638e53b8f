/* A browser says of some DOM nodes whether they are in a document. The native nodes that those
 * reach share their state, and the names of the detached ones gain the word "Detached". */
#ifndef JITLAMP_TOOLS_SNAPSHOT_FORMATS_V8_DETACHED_H
#define JITLAMP_TOOLS_SNAPSHOT_FORMATS_V8_DETACHED_H

#include "tools/snapshot/graph/graph.h"

/* Uses up the column `detachedness`. False when memory has run out. */
bool detached_rename(graph *graph);

#endif
