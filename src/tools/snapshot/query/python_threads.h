/* Python's object for a thread has the thread's arguments. `threading._active` holds it, and C
 * holds methods of it and copies of the arguments, but only until the thread ends. So it belongs to
 * the thread, whose frames have it too, and those other references are no holders that the program
 * could let go of. */
#ifndef JITLAMP_TOOLS_SNAPSHOT_QUERY_PYTHON_THREADS_H
#define JITLAMP_TOOLS_SNAPSHOT_QUERY_PYTHON_THREADS_H

#include "tools/snapshot/snapshot.h"

/* Adds those references to a set of edges. False when memory has run out. */
bool python_threads_mark_edges(uint64_t *edges, const snapshot *snapshot);

#endif
