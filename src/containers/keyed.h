/* Arrays of records that begin with a uint64_t key. A record's size is a multiple of 8. */
#ifndef JITLAMP_CONTAINERS_KEYED_H
#define JITLAMP_CONTAINERS_KEYED_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A stable sort. False when memory has run out. */
bool keyed_sort(void *records, size_t count, size_t size);

/* How many of the sorted records have a key of at most `key`. */
static inline size_t keyed_rank(const void *records, size_t count, size_t size, uint64_t key)
{
    size_t low = 0;
    while (count) {
        size_t half = count / 2;
        bool is_below = *(const uint64_t *)((const char *)records + (low + half) * size) <= key;
        low += is_below ? count - half : 0;
        count = half;
    }
    return low;
}

#endif
