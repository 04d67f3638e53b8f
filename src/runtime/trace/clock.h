/* Events are stamped with the CPU's counter, and the reader turns that into time. */
#ifndef JITLAMP_RUNTIME_TRACE_CLOCK_H
#define JITLAMP_RUNTIME_TRACE_CLOCK_H

#include "base/internal.h"

#include <stdint.h>

/* One moment, by each clock. */
typedef struct clock_epoch {
    uint64_t ticks;
    uint64_t boot;
    uint64_t monotonic;
    uint64_t real;
} clock_epoch;

/* Written by clock_start, under the output lock. */
extern clock_epoch trace_epoch INTERNAL(trace_epoch);

void clock_start(void) INTERNAL(clock_start);
uint64_t clock_ticks(void) INTERNAL(clock_ticks);
uint64_t clock_monotonic(void) INTERNAL(clock_monotonic);

/* Measures the rate since the epoch. It is good to well under a microsecond until `*deadline`. */
uint64_t clock_rate(const clock_epoch *epoch, uint64_t *deadline) INTERNAL(clock_rate);

#endif
