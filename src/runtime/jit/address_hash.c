/* Linear hashing. A new bucket takes its nodes from the one bucket whose number differs from its
 * own in the top bit. The buckets lie in segments that double in size, so none is ever copied. */
#include "runtime/jit/address_hash.h"

#include "base/memory.h"

enum {
    FIRST_SEGMENT_BITS = 4,
    FIRST_SEGMENT_BUCKETS = 1 << FIRST_SEGMENT_BITS
};

static unsigned top_bit(size_t number)
{
    return 63 - (unsigned)__builtin_clzll(number);
}

static size_t without_top_bit(size_t number)
{
    return number ^ (size_t)1 << top_bit(number);
}

static address_node ***segment_of(address_hash *hash, size_t bucket)
{
    return &hash->segments[top_bit(bucket + FIRST_SEGMENT_BUCKETS) - FIRST_SEGMENT_BITS];
}

static size_t index_in_segment(size_t bucket)
{
    return without_top_bit(bucket + FIRST_SEGMENT_BUCKETS);
}

static address_node **bucket_at(address_hash *hash, size_t bucket)
{
    return *segment_of(hash, bucket) + index_in_segment(bucket);
}

static address_node **bucket_for(address_hash *hash, uint64_t address)
{
    uint64_t bits = address * 0x9e3779b97f4a7c15U;
    bits = (bits ^ bits >> 32) * 0xd6e8feb86659fd93U;
    size_t bucket = (bits ^ bits >> 32) & (((size_t)2 << top_bit(hash->bucket_count)) - 1);
    return bucket_at(hash, bucket < hash->bucket_count ? bucket : without_top_bit(bucket));
}

void address_hash_insert(address_hash *hash, address_node *node)
{
    address_node **bucket = bucket_for(hash, node->address);
    node->next = *bucket;
    *bucket = node;
}

static void rehash_bucket(address_hash *hash, size_t bucket)
{
    address_node **head = bucket_at(hash, bucket), *chain = *head;
    *head = NULL;
    for (address_node *node; (node = chain); address_hash_insert(hash, node))
        chain = node->next;
}

static bool add_bucket(address_hash *hash)
{
    size_t bucket = hash->bucket_count;
    if (!index_in_segment(bucket)) {
        void *segment = memory_allocate((bucket + FIRST_SEGMENT_BUCKETS) * sizeof(void *));
        if (!segment)
            return false;
        *segment_of(hash, bucket) = (address_node **)segment;
    }
    *bucket_at(hash, bucket) = NULL;
    hash->bucket_count++;
    if (bucket)
        rehash_bucket(hash, without_top_bit(bucket));
    return true;
}

static void drop_bucket(address_hash *hash)
{
    size_t bucket = --hash->bucket_count;
    if (bucket)
        rehash_bucket(hash, bucket);
    if (!index_in_segment(bucket))
        memory_release((void *)*segment_of(hash, bucket));
}

bool address_hash_reserve(address_hash *hash)
{
    if (hash->reserved == hash->bucket_count && !add_bucket(hash))
        return false;
    hash->reserved++;
    return true;
}

void address_hash_unreserve(address_hash *hash)
{
    hash->reserved--;
    while (hash->bucket_count > 2 * hash->reserved)
        drop_bucket(hash);
}

address_node *address_hash_take(address_hash *hash, uint64_t address)
{
    if (!hash->bucket_count)
        return NULL;
    address_node **link = bucket_for(hash, address), *node;
    while ((node = *link) && node->address != address)
        link = &node->next;
    if (node)
        *link = node->next;
    return node;
}
