#include "support/patterns.h"

const char *const pattern_names[PATTERN_COUNT] = {"rising", "falling",   "random",   "interleaved",
                                                  "sparse", "scattered", "hot-cold", "churn"};

/* A permutation of the numbers below `count`: each step is one of a power of two's, and they are
 * repeated until the result is in range. */
static size_t shuffle(size_t index, size_t count)
{
    unsigned bits = 64 - (unsigned)__builtin_clzll(count);
    size_t mask = ((size_t)1 << bits) - 1;
    do
        for (int round = 0; round < 3; round++) {
            index = (index * 0x9e3779b1U + 12345) & mask;
            index ^= index >> (bits / 2 + 1);
        }
    while (index >= count);
    return index;
}

placement pattern_placement(pattern pattern, size_t index, size_t count)
{
    size_t length = SLOT_BYTES - index * 7 % 16;
    size_t pass = count / 4 + 1;
    switch (pattern) {
    case PATTERN_FALLING:
        return placement_at((count - index) * SLOT_BYTES, length);
    case PATTERN_RANDOM:
        return placement_at(shuffle(index, count) * SLOT_BYTES, length);
    case PATTERN_INTERLEAVED:
        return placement_at((index % pass * 4 + index / pass) * SLOT_BYTES, length);
    case PATTERN_SPARSE:
        return placement_at(index * 4096, length);
    case PATTERN_SCATTERED:
        return placement_at(index * 3 * 4096, length);
    case PATTERN_HOT_COLD:
        return (placement){
            2, {{CODE_BASE + index * SLOT_BYTES, length}, {CODE_BASE / 2 + index * 32, 24}}};
    default:
        return placement_at(index * SLOT_BYTES, length);
    }
}
