/* Zeroed memory that lasts for one snapshot, cut from large blocks. */
#ifndef JITLAMP_HEAP_BLOCKS_H
#define JITLAMP_HEAP_BLOCKS_H

#include "base/internal.h"

#include <stddef.h>

/* All zeros holds nothing. */
typedef struct blocks {
    void *newest; /* each block begins with the address of the one before */
    char *next;
    size_t room;
} blocks;

/* Aligned to 8 bytes, or NULL. */
void *blocks_take(blocks *blocks, size_t bytes) INTERNAL(blocks_take);
void blocks_release(blocks *blocks) INTERNAL(blocks_release);

#endif
