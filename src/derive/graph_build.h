/* From a function's bytes to its graph. */
#ifndef JITLAMP_DERIVE_GRAPH_BUILD_H
#define JITLAMP_DERIVE_GRAPH_BUILD_H

#include "derive/graph.h"

/* `graph` is all zeros. False when memory has run out. Release it whatever the result. */
bool graph_build(graph *graph, const jitlamp_machine_code *code);
void graph_release(graph *graph);

#endif
