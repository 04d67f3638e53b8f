/* From a file to a graph in which every count and reference has been checked. */
#ifndef JITLAMP_TOOLS_SNAPSHOT_READER_H
#define JITLAMP_TOOLS_SNAPSHOT_READER_H

#include "tools/snapshot/graph.h"

/* `graph` is all zeros, and is to be released in any case. For a summary, strings that can have no
 * bearing on it are left empty. */
jitlamp_status reader_load(graph *graph, const char *path, const jitlamp_snapshot_options *options,
                           jitlamp_error *error);

#endif
