/* Adds COUNT functions in address order, replaces REPLACED of them at random, and frees all in
 * random order. Prints the longest call of each phase, in the thread's CPU time, so that time spent
 * waiting for a core does not count.
 *
 * Usage: jit_pauses COUNT REPLACED */
#include <jitlamp/jit.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum {
    SLOT_BYTES = 256,
    LINE_COUNT = 5
};

static jitlamp_error error;
static double longest;

static double milliseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static size_t random_below(size_t limit)
{
    static uint64_t state = 1;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (size_t)(state >> 32) % limit;
}

static uintptr_t address_of(size_t slot)
{
    return 0x200000000000 + slot * SLOT_BYTES;
}

static void end_call(double start, jitlamp_status status)
{
    double taken = milliseconds() - start;
    if (taken > longest)
        longest = taken;
    if (status) {
        fprintf(stderr, "%s\n", error.message);
        exit(2);
    }
}

static void end_phase(const char *name)
{
    printf("%s: longest %.1f ms\n", name, longest);
    longest = 0;
}

static void add(size_t slot)
{
    static size_t added;
    char name[48];
    snprintf(name, sizeof name, "module::function_%zu", added++);
    jitlamp_line lines[LINE_COUNT];
    for (uint32_t row = 0; row < LINE_COUNT; row++)
        lines[row] = (jitlamp_line){.offset = 8 * row, .line = 10 + row};
    jitlamp_range range = {address_of(slot), 64 + random_below(128)};
    jitlamp_function function = {.size = sizeof function,
                                 .name = name,
                                 .ranges = &range,
                                 .range_count = 1,
                                 .file = "/src/module.js",
                                 .line = 10,
                                 .lines = lines,
                                 .line_count = LINE_COUNT,
                                 .frame = JITLAMP_FRAME_POINTER};
    double start = milliseconds();
    end_call(start, jitlamp_jit_add(&function, &error));
}

static void remove_slot(size_t slot)
{
    double start = milliseconds();
    end_call(start, jitlamp_jit_remove(address_of(slot), &error));
}

int main(int argc, char **argv)
{
    size_t count = argc == 3 ? strtoul(argv[1], NULL, 10) : 0;
    size_t *live = count ? calloc(count, sizeof *live) : NULL;
    if (!live) {
        fputs("usage: jit_pauses COUNT REPLACED\n", stderr);
        return 2;
    }
    for (size_t slot = 0; slot < count; slot++) {
        live[slot] = slot;
        add(slot);
    }
    end_phase("adding");
    for (size_t left = strtoul(argv[2], NULL, 10); left; left--) {
        size_t slot = random_below(count);
        remove_slot(slot);
        add(slot);
    }
    end_phase("replacing");
    while (count) {
        size_t index = random_below(count);
        remove_slot(live[index]);
        live[index] = live[--count];
    }
    end_phase("freeing");
    free(live);
    return 0;
}
