/* What many descriptions have in common, kept once: paths, and packed tables of types. */
#ifndef JITLAMP_CODE_SHARED_H
#define JITLAMP_CODE_SHARED_H

#include "base/internal.h"

#include <stddef.h>
#include <stdint.h>

typedef struct shared shared;

/* All zeros is an empty pool, and an empty pool holds no memory. Its owner does the locking. */
typedef struct shared_pool {
    shared **buckets;
    size_t bucket_count;
    size_t count;
    /* The table of half the size that `buckets` replaces, or NULL. Its first `unmoved` buckets are
     * still in use, and the two in `buckets` that each of those becomes are not yet set. */
    shared **old_buckets;
    size_t unmoved;
} shared_pool;

struct shared {
    shared *next_in_bucket;
    shared_pool *pool;
    size_t users;
    uint32_t hash;
    uint32_t length;
    uint32_t index_in_unit; /* the writer's, from 1; 0 outside it */
    char bytes[];           /* followed by a zero byte */
};

typedef shared source_file;

/* Counts a user of these bytes. NULL if memory ran out. */
shared *shared_acquire(shared_pool *pool, const void *bytes, size_t length)
    INTERNAL(shared_acquire);
void shared_release(shared *item) INTERNAL(shared_release);

#endif
