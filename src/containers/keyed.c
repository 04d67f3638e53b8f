/* A radix sort from the top: the leading bits in which the keys differ spread the records over
 * buckets, and each bucket is sorted in turn. Hashes and addresses need one or two rounds. */
#include "containers/keyed.h"

#include "containers/vector.h"

#include <string.h>

enum {
    FEW = 24,
    MOST_BITS = 11
};

typedef struct sort_run {
    size_t first;
    size_t count;
} sort_run;

static void copy_record(uint64_t *to, const uint64_t *from, size_t words)
{
    for (size_t word = 0; word < words; word++)
        to[word] = from[word];
}

static void sort_few(uint64_t *records, size_t count, size_t words)
{
    for (size_t next = 1; next < count; next++)
        for (uint64_t *at = records + next * words; at > records && *(at - words) > *at;
             at -= words)
            for (size_t word = 0; word < words; word++) {
                uint64_t other = (at - words)[word];
                (at - words)[word] = at[word];
                at[word] = other;
            }
}

/* Returns the number of buckets, whose ends it leaves in `ends`; 0 if the records were in order. */
static size_t spread(uint64_t *records, size_t count, size_t words, uint64_t *spare, size_t *ends)
{
    uint64_t lowest = records[0], highest = records[0];
    bool is_sorted = true;
    for (size_t at = 1; at < count; at++) {
        uint64_t key = records[at * words];
        is_sorted &= key >= highest;
        lowest = key < lowest ? key : lowest;
        highest = key > highest ? key : highest;
    }
    if (is_sorted)
        return 0;
    int bits = 63 - __builtin_clzll(count);
    int shift = 64 - __builtin_clzll(highest - lowest) - (bits < MOST_BITS ? bits : MOST_BITS);
    shift = shift < 0 ? 0 : shift;
    size_t buckets = ((highest - lowest) >> shift) + 1;
    memset(ends, 0, (buckets + 1) * sizeof *ends);
    for (size_t at = 0; at < count; at++)
        ends[((records[at * words] - lowest) >> shift) + 1]++;
    for (size_t bucket = 1; bucket < buckets; bucket++)
        ends[bucket] += ends[bucket - 1];
    for (const uint64_t *from = records; from < records + count * words; from += words)
        copy_record(spare + ends[(*from - lowest) >> shift]++ * words, from, words);
    memcpy(records, spare, count * words * sizeof *records);
    return buckets;
}

bool keyed_sort(void *records, size_t count, size_t size)
{
    size_t words = size / sizeof(uint64_t);
    if (count <= FEW) {
        sort_few(records, count, words);
        return true;
    }
    size_t ends[(1 << MOST_BITS) + 1];
    VECTOR(sort_run) pending = {0};
    uint64_t *spare = malloc(count * size);
    bool is_whole = spare && VECTOR_PUSH(&pending, (sort_run){0, count});
    while (is_whole && pending.count) {
        sort_run next = pending.items[--pending.count];
        uint64_t *first = (uint64_t *)records + next.first * words;
        size_t buckets = spread(first, next.count, words, spare, ends);
        for (size_t bucket = 0, start = 0; bucket < buckets; start = ends[bucket++]) {
            if (ends[bucket] - start <= FEW)
                sort_few(first + start * words, ends[bucket] - start, words);
            else
                is_whole &=
                    VECTOR_PUSH(&pending, (sort_run){next.first + start, ends[bucket] - start});
        }
    }
    free(pending.items);
    free(spare);
    return is_whole;
}
