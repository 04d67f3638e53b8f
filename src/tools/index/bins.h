/* One worker's records of one size, binned by the shard of the key that each begins with. A record
 * never moves, so adding one takes no lock of malloc's or of the kernel's. */
#ifndef JITLAMP_TOOLS_INDEX_BINS_H
#define JITLAMP_TOOLS_INDEX_BINS_H

#include "tools/index/format.h"
#include "tools/system/arena.h"

typedef struct bin_chunk {
    struct bin_chunk *previous;
    size_t size;
    uint64_t records[];
} bin_chunk;

typedef struct bin {
    bin_chunk *last;
    size_t used; /* of the last chunk; the others are full */
} bin;

/* All zeros is empty. */
typedef struct bins {
    bin shards[SHARD_COUNT];
} bins;

bool bin_extend(bin *bin, size_t record_size, arena *memory);

/* Room for a record, or NULL when memory has run out. */
static inline void *bins_add(bins *bins, uint64_t key, size_t record_size, arena *memory)
{
    bin *bin = &bins->shards[shard_of(key)];
    if ((!bin->last || bin->used == bin->last->size) && !bin_extend(bin, record_size, memory))
        return NULL;
    bin->used += record_size;
    return (char *)bin->last->records + bin->used - record_size;
}

/* Takes the next record from a copy of a bin, last first. NULL when there are no more. */
static inline const void *bin_pop(bin *rest, size_t record_size)
{
    if (!rest->used) {
        if (!rest->last || !rest->last->previous)
            return NULL;
        rest->last = rest->last->previous;
        rest->used = rest->last->size;
    }
    rest->used -= record_size;
    return (const char *)rest->last->records + rest->used;
}

size_t bin_bytes(const bin *bin);

#endif
