#include "tools/index/bins.h"

enum {
    FIRST_RECORDS = 8,
    MOST_RECORDS = 512
};

bool bin_extend(bin *bin, size_t record_size, arena *memory)
{
    size_t size = bin->last ? 2 * bin->last->size : FIRST_RECORDS * record_size;
    size = size < MOST_RECORDS * record_size ? size : MOST_RECORDS * record_size;
    bin_chunk *chunk = arena_allocate(memory, sizeof *chunk + size);
    if (!chunk)
        return false;
    chunk->previous = bin->last;
    chunk->size = size;
    *bin = (struct bin){chunk, 0, size};
    return true;
}

size_t bin_bytes(const bin *bin)
{
    size_t bytes = bin->used;
    for (const bin_chunk *chunk = bin->last; chunk && chunk->previous; chunk = chunk->previous)
        bytes += chunk->previous->size;
    return bytes;
}
