/* Many blocks with one lifetime. All zeros is an empty arena. It is not thread-safe. */
#ifndef JITLAMP_TOOLS_SYSTEM_ARENA_H
#define JITLAMP_TOOLS_SYSTEM_ARENA_H

#include <stddef.h>

typedef struct arena {
    struct arena_chunk *chunk;
    size_t used;
} arena;

/* Zeroed, and aligned to 8 bytes. These return NULL when memory has run out. */
void *arena_allocate(arena *arena, size_t bytes);
/* The copy is followed by a zero byte. */
void *arena_copy(arena *arena, const void *bytes, size_t count);

void arena_release(arena *arena);

#endif
