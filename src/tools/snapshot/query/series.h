/* Whether objects were made by one loop. Modules, classes and methods that people write differ
 * widely in size, but those that a program makes for each job are much alike. */
#ifndef JITLAMP_TOOLS_SNAPSHOT_QUERY_SERIES_H
#define JITLAMP_TOOLS_SNAPSHOT_QUERY_SERIES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    FEWEST_IN_SERIES = 32,
    SIZE_BANDS = 128 /* two for each power of two */
};

/* All zeros is an empty one. */
typedef struct size_bands {
    uint64_t total;
    uint64_t sizes[SIZE_BANDS];
    uint32_t counts[SIZE_BANDS];
} size_bands;

static inline void size_bands_add(size_bands *bands, uint64_t size)
{
    if (size < 2)
        return;
    int power = 63 - __builtin_clzll(size), band = 2 * power + (int)(size >> (power - 1) & 1);
    bands->total += size;
    bands->sizes[band] += size;
    bands->counts[band]++;
}

/* Whether most of the bytes are in many objects whose sizes lie within a factor of two. */
static inline bool size_bands_show_series(const size_bands *bands)
{
    for (size_t at = 1; at < SIZE_BANDS; at++)
        if (bands->counts[at - 1] + bands->counts[at] >= FEWEST_IN_SERIES &&
            bands->sizes[at - 1] + bands->sizes[at] > bands->total / 2)
            return true;
    return false;
}

#endif
