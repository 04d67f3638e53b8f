/* All that the runtime adds to have heap snapshots. */
#ifndef LEAKY_SNAPSHOT_H
#define LEAKY_SNAPSHOT_H

#include "objects.h"

#include <jitlamp/heap.h>

/* They lack only a path or a sink. */
jitlamp_heap_options snapshot_options(runtime *runtime);

#endif
