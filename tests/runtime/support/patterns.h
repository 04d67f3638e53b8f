/* Where JITs put their code. None of these addresses is ever mapped. */
#ifndef JITLAMP_TESTS_PATTERNS_H
#define JITLAMP_TESTS_PATTERNS_H

#include <jitlamp/code.h>

#define CODE_BASE ((uintptr_t)0x100000000)

enum {
    SLOT_BYTES = 64,
    MAX_PLACED_RANGES = 3
};

typedef struct placement {
    size_t count;
    jitlamp_range ranges[MAX_PLACED_RANGES];
} placement;

typedef enum pattern {
    PATTERN_RISING,
    PATTERN_FALLING,
    PATTERN_RANDOM,
    PATTERN_INTERLEAVED, /* four passes over one area, each of which takes every fourth slot */
    PATTERN_SPARSE,      /* a page each */
    PATTERN_SCATTERED,   /* with whole pages between */
    PATTERN_HOT_COLD,    /* two ranges each, in two areas */
    PATTERN_CHURN,       /* rising; workload_run then frees and refills slots at random */
    PATTERN_COUNT
} pattern;

extern const char *const pattern_names[PATTERN_COUNT];

/* The placement of function `index` out of `count`. No two overlap. */
placement pattern_placement(pattern pattern, size_t index, size_t count);

static inline placement placement_at(uintptr_t offset, size_t length)
{
    return (placement){1, {{CODE_BASE + offset, length}}};
}

#endif
