/* The frames of a virtual thread that are on the heap. When one is mounted again, only its
 * innermost frames are copied back to the stack. The rest stay in a list of chunks until it returns
 * to them. */
#ifndef JITLAMP_TOOLS_LANGUAGES_HOTSPOT_CHUNKS_H
#define JITLAMP_TOOLS_LANGUAGES_HOTSPOT_CHUNKS_H

#include "tools/languages/hotspot/frames.h"
#include "tools/languages/hotspot/objects.h"

typedef struct chunk_walk {
    object next;
    cycle_check cycle;
    address_range frames; /* that are left in the present chunk */
    uint64_t link;        /* the address above the next frame's pc and frame pointer */
    bool is_broken;
} chunk_walk;

chunk_walk chunk_walk_of(const jvm *jvm, object virtual_thread);

/* Finds the next frame's blob, kind, record and frame pointer. False at the end, or at damage. */
bool chunk_walk_next(const jvm *jvm, chunk_walk *walk, java_frame *frame);

/* For a `hold`, in place of that: finds all the memory that the next chunk's frames take. */
bool chunk_walk_next_chunk(const jvm *jvm, chunk_walk *walk, address_range *memory);

#endif
