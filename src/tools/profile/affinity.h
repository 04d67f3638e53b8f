/* Keeping the sampler off its target's CPUs. A thread must stand still for only a small part of a
 * tick's work, but it loses the whole of that time if the sampler runs on its CPU. Unless another
 * CPU is idle, the scheduler leaves the two together.
 *
 * Sharing a CPU has one merit: the thread is stopped just where the tick found it. A stop from
 * another CPU takes microseconds to arrive, and a system call that begins meanwhile catches it. So
 * the sampler keeps away only while few of its stops end in a call. */
#ifndef JITLAMP_TOOLS_PROFILE_AFFINITY_H
#define JITLAMP_TOOLS_PROFILE_AFFINITY_H

#include <sched.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct affinity {
    cpu_set_t allowed; /* by the user */
    cpu_set_t avoided; /* of those */

    /* Since the last choice. */
    cpu_set_t busy; /* with sampled threads */
    bool has_shared;
    unsigned ticks;

    /* Of late. */
    unsigned remote_stops;
    unsigned stops_in_calls;
} affinity;

/* It applies to the calling thread alone. */
affinity affinity_begin(void);

/* For a sampled thread that is ready to run there. */
void affinity_note_busy_cpu(affinity *affinity, uint32_t cpu);

/* For a thread that was running on another CPU. */
void affinity_note_remote_stop(affinity *affinity, bool is_in_call);

/* This may move the caller to another CPU. */
void affinity_end_tick(affinity *affinity);

#endif
