/* One worker's records of one size, binned by the shard of the key that each begins with. A record
 * never moves, so adding one takes no lock of malloc's or of the kernel's. */
#ifndef JITLAMP_TOOLS_INDEX_BINS_H
#define JITLAMP_TOOLS_INDEX_BINS_H

#include "containers/prefetch.h"
#include "tools/index/format.h"
#include "tools/system/arena.h"

enum {
    BIN_LOOKAHEAD = 1024 /* bytes */
};

typedef struct bin_chunk {
    struct bin_chunk *previous;
    size_t size;
    uint64_t records[];
} bin_chunk;

typedef struct bin {
    bin_chunk *last;
    size_t used; /* of the last chunk; the others are full */
    size_t size; /* of the last chunk, whose own header has left the CPU's cache */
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
    if (bin->used == bin->size && !bin_extend(bin, record_size, memory))
        return NULL;
    bin->used += record_size;
    char *end = (char *)bin->last->records + bin->used;
    prefetch(end, 64);
    return end - record_size;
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
    const char *record = (const char *)rest->last->records + rest->used;
    const bin_chunk *next = rest->last->previous;
    if (rest->used >= BIN_LOOKAHEAD)
        prefetch(record, -BIN_LOOKAHEAD);
    else if (next && next->size >= BIN_LOOKAHEAD)
        prefetch((const char *)next->records + next->size + rest->used - BIN_LOOKAHEAD, 0);
    return record;
}

size_t bin_bytes(const bin *bin);

#endif
