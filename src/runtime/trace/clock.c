#include "runtime/trace/clock.h"

#include "format/trace_file.h"
#include "runtime/trace/cpu.h"
#include "runtime/trace/tracer.h"

#include <time.h>

enum {
    SHORTEST_BASELINE = 20000, /* nanoseconds */
    EXTRAPOLATION = 4
};

clock_epoch trace_epoch;

static uint64_t read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

uint64_t clock_monotonic(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

/* Unlike the monotonic clock, it runs while the machine is suspended, as the counter does. */
static uint64_t read_boot_clock(void)
{
    return read_clock(CLOCK_BOOTTIME);
}

uint64_t clock_ticks(void)
{
    return tracer.obstacles & OBSTACLE_SLOW_CLOCK ? read_boot_clock() : CPU_TICKS();
}

/* The tightest of a few tries, since any one may be interrupted. */
static clock_epoch read_both(void)
{
    clock_epoch best = {0};
    uint64_t tightest = UINT64_MAX;
    for (int try = 0; try < 4; try++) {
        uint64_t before = clock_ticks(), boot = read_boot_clock(), gap = clock_ticks() - before;
        if (gap <= tightest) {
            tightest = gap;
            best = (clock_epoch){.ticks = before + gap / 2, .boot = boot};
        }
    }
    return best;
}

void clock_start(void)
{
    if (!cpu_has_steady_ticks())
        tracer.obstacles |= OBSTACLE_SLOW_CLOCK;
    trace_epoch = read_both();
    trace_epoch.real = read_clock(CLOCK_REALTIME) - (read_boot_clock() - trace_epoch.boot);
    trace_epoch.monotonic = clock_monotonic() - (read_boot_clock() - trace_epoch.boot);
    /* A bound, for hosts whose clock has been frozen for a test. */
    for (int spin = 0; spin < SHORTEST_BASELINE; spin++)
        if (read_boot_clock() - trace_epoch.boot >= SHORTEST_BASELINE)
            break;
}

uint64_t clock_rate(const clock_epoch *epoch, uint64_t *deadline)
{
    clock_epoch now = read_both();
    uint64_t ticks = (now.ticks - epoch->ticks) | 1;
    double rate = (double)(now.boot - epoch->boot) / (double)ticks *
                  (double)(UINT64_C(1) << TRACE_RATE_SHIFT);
    *deadline = now.ticks + (EXTRAPOLATION - 1) * ticks;
    uint64_t quality = (uint64_t)(63 - __builtin_clzll(ticks));
    return trace_seal_rate(quality << 58 |
                           (rate < (double)TRACE_RATE_BITS ? (uint64_t)rate : TRACE_RATE_BITS));
}
