/* A set of small numbers as bits, which also gives each member's rank among the members. Every 32
 * bits sit beside the count of all those before them, so a rank costs one load. */
#ifndef JITLAMP_HEAP_RANKED_H
#define JITLAMP_HEAP_RANKED_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define RANKED_ABSENT UINT32_MAX
#define RANKED_CELLS(numbers) (((size_t)(numbers) + 31) / 32)

/* A set is an array of these, and all zeros is empty. */
typedef struct ranked {
    uint32_t bits;
    uint32_t before;
} ranked;

/* Baseline x86-64 has no instruction for this, and the builtin would call into libgcc. */
static inline uint32_t ranked_count_bits(uint32_t bits)
{
    bits -= bits >> 1 & 0x55555555;
    bits = (bits & 0x33333333) + (bits >> 2 & 0x33333333);
    return ((bits + (bits >> 4)) & 0x0f0f0f0f) * 0x01010101 >> 24;
}

static inline bool ranked_has(const ranked *set, uint32_t number)
{
    return set[number / 32].bits >> number % 32 & 1;
}

static inline void ranked_add(ranked *set, uint32_t number)
{
    set[number / 32].bits |= 1U << number % 32;
}

/* The first member from `number` on, or `end`. All are below that. */
static inline uint32_t ranked_next(const ranked *set, uint32_t number, uint32_t end)
{
    for (; number < end; number = (number | 31) + 1) {
        uint32_t bits = set[number / 32].bits >> number % 32;
        if (bits)
            return number + (uint32_t)__builtin_ctz(bits);
    }
    return end;
}

/* Gives the members their ranks, from `first` on, and returns the next rank. */
static inline uint32_t ranked_seal(ranked *set, size_t cell_count, uint32_t first)
{
    for (size_t at = 0; at < cell_count; at++) {
        set[at].before = first;
        first += ranked_count_bits(set[at].bits);
    }
    return first;
}

static inline uint32_t ranked_rank(const ranked *set, uint32_t number)
{
    ranked cell = set[number / 32];
    uint32_t bit = 1U << number % 32;
    return cell.bits & bit ? cell.before + ranked_count_bits(cell.bits & (bit - 1)) : RANKED_ABSENT;
}

#endif
