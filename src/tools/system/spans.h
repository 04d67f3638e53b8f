/* A map from address to number, made from ranges that may overlap. */
#ifndef JITLAMP_TOOLS_SYSTEM_SPANS_H
#define JITLAMP_TOOLS_SYSTEM_SPANS_H

#include "containers/vector.h"

#include <stdint.h>

typedef struct span {
    uint64_t start;
    uint64_t end;
    uint32_t value;
    bool is_contested; /* set by spans_settle: a range with another value covers it too */
} span;

typedef VECTOR(span) spans;

typedef enum span_winner {
    SPAN_SHORTEST, /* and among equals, the lowest value */
    SPAN_LOWEST
} span_winner;

/* Sorts the ranges, and gives each address to one of them. False when memory has run out. */
bool spans_settle(spans *spans, span_winner winner);

const span *spans_find(const spans *settled, uint64_t address);

/* Like spans_find, but also lowers `until` to the next address that has another result. */
const span *spans_seek(const spans *settled, uint64_t address, uint64_t *until);

#endif
