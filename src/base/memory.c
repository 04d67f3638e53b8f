#include "base/memory.h"

#include "base/status.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum {
    FREES_BETWEEN_COALESCING = 1024,
    LARGE_BLOCK_BYTES = 2048 /* too large for glibc's caches of small blocks */
};

static jitlamp_allocator host;

/* A block must go back to the allocator that it came from. */
static atomic_size_t blocks_held;

void *memory_allocate(size_t bytes)
{
    void *block = host.allocate ? host.allocate(host.context, bytes) : malloc(bytes);
    if (block)
        atomic_fetch_add_explicit(&blocks_held, 1, memory_order_relaxed);
    return block;
}

void memory_release(void *block)
{
    if (!block)
        return;
    atomic_fetch_sub_explicit(&blocks_held, 1, memory_order_relaxed);
    if (host.release)
        host.release(host.context, block);
    else
        free(block);
}

void memory_coalesce_at_times(void)
{
    static unsigned calls;
    if (host.allocate || ++calls % FREES_BETWEEN_COALESCING)
        return;
    void *volatile block = malloc(LARGE_BLOCK_BYTES); /* or the compiler would drop the pair */
    free(block);
}

void *memory_copy(void *to, const void *from, size_t bytes)
{
    return memcpy(to, from, bytes);
}

jitlamp_status jitlamp_set_allocator(const jitlamp_allocator *allocator, jitlamp_error *error)
{
    jitlamp_allocator copy = {0};
    if (allocator) {
        jitlamp_status status =
            status_copy_sized(&copy, sizeof copy, SIZE_THROUGH(jitlamp_allocator, context),
                              allocator, "jitlamp_allocator", error);
        if (status)
            return status;
        if (!copy.allocate || !copy.release)
            return FAIL(error, JITLAMP_ERROR_INVALID, "an allocator needs allocate and release");
    }
    size_t held = atomic_load(&blocks_held);
    if (held)
        return FAIL(error, JITLAMP_ERROR_BUSY,
                    "jitlamp holds %zu blocks of the current allocator: set the allocator first",
                    held);
    host = copy;
    return JITLAMP_OK;
}
