#include "support/allocator.h"

#include "support/require.h"

#include <stdlib.h>
#include <string.h>

allocator_state allocator;

static void *allocate(void *context, size_t bytes)
{
    REQUIRE(context == &allocator);
    if (allocator.on_call)
        allocator.on_call();
    allocator.calls++;
    if (allocator.calls >= allocator.fail_from && allocator.calls <= allocator.fail_through)
        return NULL;
    size_t *header = malloc(sizeof *header + bytes);
    REQUIRE(header);
    *header = bytes;
    allocator.blocks++;
    allocator.bytes += bytes;
    allocator.total_bytes += bytes;
    if (allocator.bytes > allocator.peak_bytes)
        allocator.peak_bytes = allocator.bytes;
    return memset(header + 1, 0xa5, bytes);
}

static void release(void *context, void *block)
{
    REQUIRE(context == &allocator && block);
    size_t *header = (size_t *)block - 1;
    if (allocator.on_call)
        allocator.on_call();
    if (allocator.on_release)
        allocator.on_release(block, *header);
    allocator.blocks--;
    allocator.bytes -= *header;
    explicit_bzero(block, *header);
    free(header);
}

void allocator_install(void)
{
    allocator = (allocator_state){0};
    jitlamp_allocator functions = {sizeof functions, allocate, release, &allocator};
    REQUIRE(jitlamp_set_allocator(&functions, NULL) == JITLAMP_OK);
}
