#include "tools/system/arena.h"

#include "containers/pages.h"

#include <string.h>

enum {
    FIRST_CHUNK = 1 << 10,
    LARGEST_CHUNK = 4 << 20
};

typedef struct arena_chunk {
    struct arena_chunk *previous;
    size_t size;
} arena_chunk;

void *arena_allocate(arena *arena, size_t bytes)
{
    bytes = (bytes + 7) & ~(size_t)7;
    if (!arena->chunk || arena->chunk->size - arena->used < bytes) {
        size_t size = arena->chunk ? arena->chunk->size * 2 : FIRST_CHUNK;
        if (size > LARGEST_CHUNK)
            size = LARGEST_CHUNK;
        if (size < bytes + sizeof(arena_chunk))
            size = bytes + sizeof(arena_chunk);
        arena_chunk *chunk = pages_allocate(size);
        if (!chunk)
            return NULL;
        *chunk = (arena_chunk){arena->chunk, size};
        arena->chunk = chunk;
        arena->used = sizeof *chunk;
    }
    arena->used += bytes;
    return (char *)arena->chunk + arena->used - bytes;
}

void *arena_copy(arena *arena, const void *bytes, size_t count)
{
    void *copy = arena_allocate(arena, count + 1);
    return copy && count ? memcpy(copy, bytes, count) : copy;
}

void arena_release(arena *arena)
{
    while (arena->chunk) {
        arena_chunk *chunk = arena->chunk;
        arena->chunk = chunk->previous;
        pages_release(chunk, chunk->size);
    }
}
