/* Usage: growth_host PATTERN COUNT. Adds and removes functions with the unwinder on, for callgrind
 * to count the work. No code is there, and none is needed. Removal is in random order.
 *
 * PATTERN may have these words:
 *   apart               an empty page follows each function; otherwise they are packed
 *   falling, shuffled   the order of adding; otherwise it is rising
 *   refilled            three in four are removed and added again
 *   steady              with an allocator whose every call takes the same time */
#include "generated.h"

#include <stdlib.h>
#include <string.h>

enum {
    BASE = 0x10000000,
    PACKED_BYTES = 1280, /* a page empties when a few neighbours have gone */
    APART_BYTES = 8192,
    BATCH = 20
};

const void *find_frames(uintptr_t address, void *bases[3]) __asm__("_Unwind_Find_FDE");

static size_t count;
static size_t *order;

/* Callgrind can be told to write out its counts at each call of this. */
__attribute__((noinline)) static void end_batch(void)
{
    __asm__ volatile("");
}

static void end_change(jitlamp_status status)
{
    static size_t changes;
    if (status)
        exit(1);
    if (++changes % BATCH == 0)
        end_batch();
}

static void shuffle(void)
{
    for (size_t index = 1; index < count; index++) {
        size_t other = (size_t)random() % (index + 1), kept = order[index];
        order[index] = order[other];
        order[other] = kept;
    }
}

static void add_each(size_t from, size_t stride)
{
    for (size_t index = from; index < count; index++) {
        jitlamp_function function = {
            .size = sizeof function,
            .name = "f",
            .ranges = &(jitlamp_range){BASE + order[index] * stride, PACKED_BYTES},
            .range_count = 1,
            .frame = JITLAMP_FRAME_POINTER};
        end_change(jitlamp_jit_add(&function, NULL));
    }
}

static void remove_each(size_t from, size_t stride)
{
    for (size_t index = from; index < count; index++)
        end_change(jitlamp_jit_remove(BASE + order[index] * stride, NULL));
}

/* The lowest function is the one that libgcc walks furthest for. */
__attribute__((noinline)) static void search_lowest(void)
{
    void *bases[3];
    if (!find_frames(BASE, bases))
        exit(1);
}

static void *allocate(__attribute__((unused)) void *context, size_t bytes)
{
    return malloc(bytes);
}

/* glibc's malloc puts off the work of freeing and then does it all in one call, which would be
 * counted as a pause of jitlamp's. */
static void never_release(__attribute__((unused)) void *context,
                          __attribute__((unused)) void *block)
{
}

int main(__attribute__((unused)) int argc, char **argv)
{
    const char *pattern = argv[1];
    size_t stride = strstr(pattern, "apart") ? APART_BYTES : PACKED_BYTES;
    count = strtoul(argv[2], NULL, 10);
    order = calloc(count, sizeof *order);
    if (!order)
        return 1;
    for (size_t index = 0; index < count; index++)
        order[index] = strstr(pattern, "falling") ? count - 1 - index : index;
    if (strstr(pattern, "shuffled"))
        shuffle();
    jitlamp_allocator steady = {
        .size = sizeof steady, .allocate = allocate, .release = never_release};
    if (strstr(pattern, "steady") && jitlamp_set_allocator(&steady, NULL))
        return 1;
    generated_configure(JITLAMP_JIT_UNWINDER);
    add_each(0, stride);
    shuffle();
    if (strstr(pattern, "refilled")) {
        remove_each(count / 4, stride);
        add_each(count / 4, stride);
    }
    search_lowest();
    remove_each(0, stride);
    return 0;
}
