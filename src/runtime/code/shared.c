#include "runtime/code/shared.h"

#include "base/memory.h"

#include <stdbool.h>
#include <string.h>

enum {
    FIRST_BUCKET_COUNT = 16,
    BUCKETS_MOVED_AT_ONCE = 16
};

static uint64_t mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * 0x9e3779b97f4a7c15U;
    return hash ^ hash >> 32;
}

static uint32_t hash_bytes(const uint8_t *bytes, size_t length)
{
    uint64_t hash = length;
    uint64_t word;
    for (; length >= sizeof word; bytes += sizeof word, length -= sizeof word) {
        memcpy(&word, bytes, sizeof word);
        hash = mix(hash, word);
    }
    for (word = 0; length; length--)
        word = word << 8 | *bytes++;
    return (uint32_t)mix(mix(hash, word), 0);
}

static shared **bucket_of(const shared_pool *pool, uint32_t hash)
{
    size_t old_index = hash & (pool->bucket_count / 2 - 1);
    if (old_index < pool->unmoved)
        return &pool->old_buckets[old_index];
    return &pool->buckets[hash & (pool->bucket_count - 1)];
}

static void link_item(shared *item)
{
    shared **bucket = bucket_of(item->pool, item->hash);
    item->next_in_bucket = *bucket;
    *bucket = item;
}

/* A host may have a path for each function, and moving a million items at once would stall it. So
 * each new item pays for a few buckets, and all have moved long before the table is full again. */
static void move_some_buckets(shared_pool *pool)
{
    for (unsigned left = BUCKETS_MOVED_AT_ONCE; left && pool->unmoved; left--) {
        size_t index = --pool->unmoved;
        pool->buckets[index] = pool->buckets[index + pool->bucket_count / 2] = NULL;
        for (shared *item = pool->old_buckets[index], *next; item; item = next) {
            next = item->next_in_bucket;
            link_item(item);
        }
    }
    if (!pool->unmoved) {
        memory_release((void *)pool->old_buckets);
        pool->old_buckets = NULL;
    }
}

static bool grow_table(shared_pool *pool)
{
    size_t count = pool->bucket_count ? pool->bucket_count * 2 : FIRST_BUCKET_COUNT;
    shared **grown = (shared **)memory_allocate(count * sizeof *grown);
    if (!grown)
        return false;
    if (!pool->bucket_count)
        memset((void *)grown, 0, count * sizeof *grown);
    pool->old_buckets = pool->buckets;
    pool->unmoved = pool->bucket_count;
    pool->buckets = grown;
    pool->bucket_count = count;
    return true;
}

shared *shared_acquire(shared_pool *pool, const void *bytes, size_t length)
{
    uint32_t hash = hash_bytes(bytes, length);
    for (shared *item = pool->count ? *bucket_of(pool, hash) : NULL; item;
         item = item->next_in_bucket)
        if (item->hash == hash && item->length == length && !memcmp(item->bytes, bytes, length)) {
            item->users++;
            return item;
        }

    shared *item = memory_allocate(sizeof *item + length + 1);
    if (!item || (pool->count == pool->bucket_count && !grow_table(pool))) {
        memory_release(item);
        return NULL;
    }
    *item = (shared){.pool = pool, .users = 1, .hash = hash, .length = (uint32_t)length};
    memcpy(item->bytes, bytes, length);
    item->bytes[length] = '\0';
    link_item(item);
    pool->count++;
    if (pool->unmoved)
        move_some_buckets(pool);
    return item;
}

void shared_release(shared *item)
{
    if (--item->users)
        return;
    shared_pool *pool = item->pool;
    shared **link = bucket_of(pool, item->hash);
    while (*link != item)
        link = &(*link)->next_in_bucket;
    *link = item->next_in_bucket;
    memory_release(item);
    if (--pool->count == 0) {
        memory_release((void *)pool->buckets);
        if (pool->old_buckets)
            memory_release((void *)pool->old_buckets);
        *pool = (shared_pool){0};
    }
}
