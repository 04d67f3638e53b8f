/* The sampler's clock, and a limit on the share of its time that a chore may take. */
#ifndef JITLAMP_TOOLS_PROFILE_CLOCK_H
#define JITLAMP_TOOLS_PROFILE_CLOCK_H

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

/* In nanoseconds, as all times here are. */
enum {
    MICROSECOND = 1000,
    MILLISECOND = 1000 * MICROSECOND,
    SECOND = 1000 * MILLISECOND
};

static inline int64_t clock_read(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * SECOND + now.tv_nsec;
}

static inline int64_t clock_now(void)
{
    return clock_read(CLOCK_MONOTONIC);
}

/* A chore that may take one part in `parts` of the time must rest for that many times as long as it
 * took. It may save up a second of rest, so that a cheap chore never waits. All zeros to begin. */
typedef struct time_budget {
    int64_t rested_at;
    int64_t began; /* on the thread's CPU clock, so that a busy machine does not add to the cost */
} time_budget;

/* If it is true, do the chore and call time_budget_end. */
static inline bool time_budget_begin(time_budget *budget)
{
    int64_t now = clock_now();
    if (now < budget->rested_at)
        return false;
    if (budget->rested_at < now - SECOND)
        budget->rested_at = now - SECOND;
    budget->began = clock_read(CLOCK_THREAD_CPUTIME_ID);
    return true;
}

static inline void time_budget_end(time_budget *budget, int64_t parts)
{
    budget->rested_at += (clock_read(CLOCK_THREAD_CPUTIME_ID) - budget->began) * parts;
}

#endif
