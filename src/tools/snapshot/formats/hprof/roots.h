/* Sorts a dump's roots into groups: the classes that cannot be unloaded, each thread with a group
 * for each frame that holds an object, and the rest by their kind. */
#ifndef JITLAMP_TOOLS_SNAPSHOT_FORMATS_HPROF_ROOTS_H
#define JITLAMP_TOOLS_SNAPSHOT_FORMATS_HPROF_ROOTS_H

#include "tools/snapshot/formats/hprof/classes.h"

typedef struct java_thread {
    uint64_t address; /* of its java.lang.Thread */
    uint32_t group;
    uint32_t trace;
} java_thread;

typedef struct java_frame {
    uint32_t group;
    uint32_t line;
    uint64_t file_id;
} java_frame;

/* All zeros before it is filled in. */
typedef struct java_roots {
    VECTOR(java_thread) threads;
    VECTOR(java_frame) frames;
    map thread_numbers; /* from a serial number to a place in `threads`, plus one */
    map frame_groups;   /* from a thread's serial number and a depth */
} java_roots;

/* Before builder_begin. A failure goes in the builder. */
void java_roots_add(java_roots *roots, java_classes *classes, hprof_contents *contents,
                    builder *builder);
/* Once the strings have their text: gives the threads their names, and the frames their lines. */
void java_roots_describe(const java_roots *roots, hprof_contents *contents, builder *builder);
void java_roots_release(java_roots *roots);

#endif
