/* Work whose cost is known: each step waits for a multiplication, wherever its code lies. */
#ifndef SPIN_H
#define SPIN_H

#include <stdint.h>
#include <time.h>

#define APART __attribute__((noinline))
#define INLINED static inline __attribute__((always_inline))

enum {
    MILLISECOND = 1000000,
    SECOND = 1000 * MILLISECOND
};

INLINED void spin(uint64_t steps)
{
    for (uint64_t value = 3; steps; steps--) {
        value *= value;
        __asm__ volatile("" : "+r"(value));
    }
}

static inline int64_t read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * SECOND + now.tv_nsec;
}

/* Of the calling thread. */
static inline int64_t cpu_time(void)
{
    return read_clock(CLOCK_THREAD_CPUTIME_ID);
}

INLINED void spin_for(int64_t time)
{
    for (int64_t end = cpu_time() + time; cpu_time() < end;)
        spin(50000);
}

#endif
