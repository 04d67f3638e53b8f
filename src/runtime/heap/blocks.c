#include "runtime/heap/blocks.h"

#include "base/memory.h"

#include <string.h>

enum {
    BLOCK_BYTES = 64 << 10
};

static char *add_block(blocks *blocks, size_t bytes)
{
    void **block = (void **)memory_allocate(sizeof *block + bytes);
    if (!block)
        return NULL;
    *block = blocks->newest;
    blocks->newest = (void *)block;
    return memset((void *)(block + 1), 0, bytes);
}

void *blocks_take(blocks *blocks, size_t bytes)
{
    bytes = (bytes + 7) & ~(size_t)7;
    if (bytes > BLOCK_BYTES / 8)
        return add_block(blocks, bytes);
    if (bytes > blocks->room) {
        char *block = add_block(blocks, BLOCK_BYTES);
        if (!block)
            return NULL;
        blocks->next = block;
        blocks->room = BLOCK_BYTES;
    }
    blocks->room -= bytes;
    blocks->next += bytes;
    return blocks->next - bytes;
}

void blocks_release(blocks *blocks)
{
    for (void *block = blocks->newest, *older; block; block = older) {
        older = *(void **)block;
        memory_release(block);
    }
    *blocks = (struct blocks){0};
}
