/* Seeded numbers that are the same on every machine. */
#ifndef JITLAMP_TESTS_RANDOM_H
#define JITLAMP_TESTS_RANDOM_H

#include <stdint.h>

static inline uint64_t random_below(uint64_t *seed, uint64_t limit)
{
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (*seed >> 24) % limit;
}

#endif
