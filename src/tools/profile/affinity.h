/* Keeping the sampler off its target's CPUs. A thread must stand still for only a small part of a
 * tick's work, but it loses the whole of that time if the sampler runs on its CPU. The scheduler
 * often leaves the two together, since the sampler's load is light and the one wakes the other. */
#ifndef JITLAMP_TOOLS_PROFILE_AFFINITY_H
#define JITLAMP_TOOLS_PROFILE_AFFINITY_H

#include <sched.h>
#include <stdint.h>

typedef struct affinity {
    cpu_set_t allowed; /* by the user */
    cpu_set_t chosen;
    cpu_set_t busy; /* with sampled threads, since the last choice */
    unsigned ticks; /* likewise */
} affinity;

/* It applies to the calling thread alone. */
affinity affinity_begin(void);

void affinity_avoid(affinity *affinity, uint32_t cpu);

/* Every few ticks, this chooses the CPUs that were not to be avoided, or all if that leaves none.
 */
void affinity_end_tick(affinity *affinity);

#endif
