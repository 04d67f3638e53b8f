/* How much time a sample stands for.
 *
 * A tick that finds a thread on a CPU stands for the time since the tick before. That is fair to
 * short bursts and short-lived threads, which the CPU time since the last sample would not be. But
 * ticks can miss a thread more often than chance would have it, so its total is kept close to the
 * kernel's count. A tick at which no sample could be taken stays owed, and goes to the thread's
 * next sample. */
#ifndef JITLAMP_TOOLS_PROFILE_WEIGHTS_H
#define JITLAMP_TOOLS_PROFILE_WEIGHTS_H

#include "tools/process/live/task.h"
#include "tools/profile/call_tree.h"

/* All zeros for a thread that began during the run. */
typedef struct thread_weight {
    uint64_t offered;     /* by this tick, if the thread turns out to be running */
    profile_weight owed;  /* its samples are ticks */
    task_schedule paid;   /* its counts at its last sample */
    task_schedule copied; /* and at the one that is being taken */
    uint64_t ticked;      /* its CPU time at the last tick */
    uint64_t ran;         /* by the kernel's count, in the run and up to its last sample */
    uint64_t given;       /* to its samples, in all */
    uint64_t paid_sleeps; /* what its count of sleeps is if it has had none since; or 0 */
    /* For wall time: its count of arrivals for as long as it stays asleep where it was last
     * sampled, or 0 if it was not asleep. */
    uint64_t resting_arrivals;
} thread_weight;

/* `may_be_another` says that a thread which called exec may just have taken over this one's id. */
void weight_offer_tick(thread_weight *weight, uint64_t interval, task_schedule now,
                       bool may_be_another);

static inline void weight_accept_tick(thread_weight *weight)
{
    if (weight->offered)
        profile_weight_add(&weight->owed, (profile_weight){weight->offered, 1});
    weight->offered = 0;
}

/* Each takes all that is owed. */
profile_weight weight_take_wall_time(thread_weight *weight);

/* `sleeps` is the thread's count before its stop, and `period` is the mean time between ticks. */
profile_weight weight_take_cpu_time(thread_weight *weight, uint64_t sleeps, uint64_t period);

/* For a thread that will have no more samples. It may be no time at all. */
profile_weight weight_take_last_cpu_time(thread_weight *weight, uint64_t period);

/* The CPU time since its last sample. */
uint64_t weight_unseen_time(const thread_weight *weight, task_schedule now);

#endif
