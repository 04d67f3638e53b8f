/* A location gives its script as a number. Newer files also point to the script's node; in older
 * ones it is found from a function, through the function's shared information. jitlamp's writer
 * gives each node that has a location an edge to its script. */
#ifndef JITLAMP_TOOLS_SNAPSHOT_FORMATS_V8_SCRIPTS_H
#define JITLAMP_TOOLS_SNAPSHOT_FORMATS_V8_SCRIPTS_H

#include "tools/snapshot/graph/graph.h"

/* Fills in the graph's `scripts`. `script_nodes` has a node for each location, or is NULL. False
 * when memory has run out. */
bool v8_name_scripts(graph *graph, const uint32_t *script_nodes);

#endif
