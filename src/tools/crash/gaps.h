/* What a report lacks, and why. Reading a core goes on after any damage, and after a failed
 * allocation too, so both are collected here and looked at once, at the end. */
#ifndef JITLAMP_TOOLS_CRASH_GAPS_H
#define JITLAMP_TOOLS_CRASH_GAPS_H

#include "tools/system/arena.h"

#include <jitlamp/base.h>

enum {
    MOST_GAPS = 32
};

/* All zeros to begin. */
typedef struct gaps {
    const char *messages[MOST_GAPS]; /* not escaped */
    size_t count;                    /* may be above the most that are kept */
    bool is_out_of_memory;
    arena memory; /* for whatever lasts as long as the report */
} gaps;

void gaps_add(gaps *gaps, const char *format, ...) __attribute__((format(printf, 2, 3)));
void gaps_add_error(gaps *gaps, const jitlamp_error *error);

/* A string in `memory`. Empty when memory has run out. */
const char *gaps_format(gaps *gaps, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Passes on the result of an allocation. */
static inline bool gaps_got(gaps *gaps, bool has_memory)
{
    gaps->is_out_of_memory |= !has_memory;
    return has_memory;
}

#endif
