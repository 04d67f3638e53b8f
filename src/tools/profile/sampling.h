/* Taking one thread's sample: choosing its moment, stopping it, copying it, letting it go, and then
 * walking the copy. No step waits, so a thread that is slow to stop keeps no other waiting. */
#ifndef JITLAMP_TOOLS_PROFILE_SAMPLING_H
#define JITLAMP_TOOLS_PROFILE_SAMPLING_H

#include "tools/process/live/tracer.h"
#include "tools/profile/affinity.h"
#include "tools/profile/family.h"
#include "tools/profile/namer.h"
#include "tools/profile/on_cpu.h"

typedef struct sampling {
    const sampler_request *request;
    uint64_t period; /* the mean time between ticks */
    tracer tracer;
    wakeup wakeup; /* for the last tick */
    affinity affinity;
    family family;
    namer *namer; /* NULL once the run is over, and threads are only let go */
    stack_copy copy;
    size_t held; /* threads that are traced */
    bool has_keeper_ended;
    uint64_t given;          /* the time of all the samples */
    VECTOR(uint32_t) copied; /* the ids of the threads that wait for their walk */
} sampling;

/* `sampling` has its request, its period, its tracer and its namer, and is otherwise zero. */
void sampling_open(sampling *sampling);

/* Opens the program of a process, if it is not open. */
jitlamp_status sampling_open_program(sampling *sampling, followed_process *process,
                                     jitlamp_error *error);

/* Makes due the threads that a tick may find at work. `interval` is the time since the last. */
void sampling_begin_tick(sampling *sampling, uint64_t interval);

/* Does all that can be done now. Returns the time at which a thread is next due, or INT64_MAX. */
int64_t sampling_work(sampling *sampling);

/* Gives the namer what is still owed, the CPU time that no sample stands for, and all the programs.
 * `interval` is the time since the last tick. */
void sampling_finish(sampling *sampling, uint64_t interval);

/* Lets go of the threads that have stopped. Returns whether one is still in a repair. */
bool sampling_release_stopped(sampling *sampling);

void sampling_close(sampling *sampling);

#endif
