/* The second walk over an hprof file, which adds each class, instance and array to the graph. */
#ifndef JITLAMP_TOOLS_SNAPSHOT_FORMATS_HPROF_OBJECTS_H
#define JITLAMP_TOOLS_SNAPSHOT_FORMATS_HPROF_OBJECTS_H

#include "tools/snapshot/formats/hprof/sizes.h"
#include "tools/snapshot/formats/hprof/texts.h"

typedef struct java_heap {
    builder builder;
    hprof_contents contents;
    java_classes classes;
    java_sizes sizes;
    java_texts texts;
} java_heap;

/* After builder_begin. A failure goes in the builder. */
void java_objects_add(java_heap *heap, hprof_walk *walk);

#endif
