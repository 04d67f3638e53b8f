/* The limits of the snapshot writer. A file at these limits would have tens of gigabytes, so a heap
 * counts as accepted once its first bytes reach the sink. */
#include "limits.h"

#include <jitlamp/heap.h>

#include <errno.h>

#define FIRST_OBJECT 4096
#define OBJECT(number) ((const void *)(FIRST_OBJECT + 8 * (uintptr_t)(number)))

/* A large object counts once for each part. */
#define PART_BYTES ((size_t)1 << 31)
#define LARGEST_BYTES ((size_t)1 << 48)

static size_t all_bytes, entry_count, largest = LARGEST_BYTES;
static bool has_begun;

static jitlamp_status roots(__attribute__((unused)) void *context, jitlamp_heap_writer *writer)
{
    for (size_t at = 0; at * largest < all_bytes; at++)
        jitlamp_heap_element(writer, JITLAMP_HEAP_INTERNAL, at, OBJECT(at));
    return JITLAMP_OK;
}

static jitlamp_status describe(__attribute__((unused)) void *context, jitlamp_heap_writer *writer,
                               const void *object)
{
    size_t left = all_bytes - ((uintptr_t)object - FIRST_OBJECT) / 8 * largest;
    jitlamp_heap_object(writer, JITLAMP_HEAP_OBJECT, "Large", left < largest ? left : largest, 0);
    for (size_t at = 0; object == OBJECT(0) && at < entry_count; at++)
        jitlamp_heap_weak_entry(writer, OBJECT(1), OBJECT(1));
    return JITLAMP_OK;
}

static int refuse_bytes(__attribute__((unused)) void *context,
                        __attribute__((unused)) const void *bytes, size_t count)
{
    has_begun = count;
    return ECANCELED;
}

static jitlamp_status begin_snapshot(void)
{
    jitlamp_heap_options options = {
        .size = sizeof options, .roots = roots, .describe = describe, .sink = refuse_bytes};
    jitlamp_status status = jitlamp_heap_write(&options, &refusal);
    return has_begun ? JITLAMP_OK : status;
}

static jitlamp_status heap_object_bytes(size_t count)
{
    all_bytes = largest = count;
    return begin_snapshot();
}

static jitlamp_status heap_objects(size_t count)
{
    all_bytes = count * PART_BYTES;
    return begin_snapshot();
}

static jitlamp_status heap_weak_entries(size_t count)
{
    largest = 8;
    all_bytes = 2 * largest;
    entry_count = count;
    return begin_snapshot();
}

const attempt heap_attempts[] = {
    ATTEMPT(heap_object_bytes), ATTEMPT(heap_objects), ATTEMPT(heap_weak_entries), {0}};
