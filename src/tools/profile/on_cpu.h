/* Whether a thread was on a CPU at a tick.
 *
 * /proc gives one state to a thread that runs and to one that waits for a CPU. The second waits
 * where it was woken, or where a thread that it woke took its CPU, so its stack says nothing of
 * where time goes. The exception is the thread whose CPU the sampler took for this very tick. That
 * one is known by the scheduler's own clock, which `sched` shows: it last ran at the moment at
 * which the sampler began to. */
#ifndef JITLAMP_TOOLS_PROFILE_ON_CPU_H
#define JITLAMP_TOOLS_PROFILE_ON_CPU_H

#include "tools/process/live/task.h"

/* The sampler's last wake-up. */
typedef struct wakeup {
    int turn_file;     /* its own `sched` */
    int schedule_file; /* and `schedstat` */
    uint64_t waited;   /* for a CPU, in all, before it slept */
    uint64_t arrived_at;
    /* It had to wait for its CPU. So it got it at a moment that the thread there may have chosen,
     * as by waking another. */
    bool is_late;
} wakeup;

typedef enum cpu_use {
    CPU_UNKNOWN, /* the kernel does not say */
    CPU_AWAITED,
    CPU_IN_USE,
    CPU_TAKEN_BY_SAMPLER
} cpu_use;

wakeup wakeup_open(void);
void wakeup_close(wakeup *wakeup);

/* The first is for just before each sleep, and the second for just after one that ends in a tick.
 */
void wakeup_prepare(wakeup *wakeup);
void wakeup_note(wakeup *wakeup);

/* For a thread that is ready to run. The caller has just read its schedule, and `turn_file` is its
 * `sched`. */
cpu_use cpu_use_of(int turn_file, task_schedule schedule, const wakeup *wakeup);

#endif
