#include "runtime/trace/storage.h"

#include "base/memory.h"

#include <stdint.h>
#include <sys/mman.h>

enum {
    STORAGE_CHUNK_BYTES = 64 << 10,
    SMALLEST_MAPPING = 4096
};

/* The word before each block. */
typedef union storage_header {
    size_t mapped_bytes;                /* 0 for a block of the allocator's */
    union storage_header *next_retired; /* of one that is waiting to go back to the allocator */
} storage_header;

static bool avoids_allocator;
static storage_header *retired_blocks;

void storage_avoid_allocator(bool avoids)
{
    avoids_allocator = avoids;
}

static void *map_storage(size_t bytes)
{
    void *start = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return start == MAP_FAILED ? NULL : start;
}

static void *take_from_chunk(size_t bytes)
{
    static char *chunk;
    static size_t left;
    if (left < bytes) {
        chunk = map_storage(STORAGE_CHUNK_BYTES);
        left = chunk ? STORAGE_CHUNK_BYTES : 0;
    }
    return chunk ? chunk + (left -= bytes) : NULL;
}

static void release_retired_blocks(void)
{
    while (!avoids_allocator && retired_blocks) {
        storage_header *header = retired_blocks;
        retired_blocks = header->next_retired;
        memory_release(header);
    }
}

void *storage_allocate(size_t bytes)
{
    release_retired_blocks();
    bytes = sizeof(storage_header) + (bytes + 7) / 8 * 8;
    storage_header *header = !avoids_allocator          ? memory_allocate(bytes)
                             : bytes < SMALLEST_MAPPING ? take_from_chunk(bytes)
                                                        : map_storage(bytes);
    if (!header)
        return NULL;
    header->mapped_bytes = avoids_allocator ? bytes : 0;
    return header + 1;
}

void storage_release(void *block)
{
    if (!block)
        return;
    storage_header *header = (storage_header *)block - 1;
    if (header->mapped_bytes >= SMALLEST_MAPPING) {
        munmap(header, header->mapped_bytes);
    } else if (!header->mapped_bytes) {
        header->next_retired = retired_blocks;
        retired_blocks = header;
        release_retired_blocks();
    }
}
