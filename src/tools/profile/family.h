/* The processes and the threads that are being sampled. None of them is traced between two samples,
 * so no event tells of a new one, and they are found in /proc. Only a thread that has run can have
 * made another, so a process that sleeps costs one short read for each thread. */
#ifndef JITLAMP_TOOLS_PROFILE_FAMILY_H
#define JITLAMP_TOOLS_PROFILE_FAMILY_H

#include "tools/process/live/probe.h"
#include "tools/profile/cpu_account.h"
#include "tools/profile/on_cpu.h"
#include "tools/profile/sampled_program.h"
#include "tools/profile/thread_files.h"
#include "tools/profile/weights.h"

enum {
    /* A thread that has been woken looks asleep in its schedule until it gets a CPU. So one that
     * ran within so many ticks is looked at more closely. */
    WATCHED_TICKS = 32
};

typedef enum sample_phase {
    SAMPLE_IDLE,
    SAMPLE_DUE, /* at `due_at` */
    SAMPLE_INTERRUPTED,
    SAMPLE_COPIED
} sample_phase;

typedef struct followed_thread {
    struct followed_process *process;
    probe probe; /* has its ids */
    uint32_t slot;
    thread_files files;
    task_schedule schedule; /* at the last tick */
    unsigned quiet_ticks;   /* since the last at which it was seen to have run */
    bool is_gone;

    /* For the sampling of it. */
    thread_weight weight;
    sample_phase phase;
    bool is_in_repair;
    bool has_sample;
    int64_t due_at;
    unsigned tries;         /* in this tick, to find it ready for a stop */
    unsigned retakes;       /* likewise, because a sample was not to be believed */
    bool needs_stop;        /* even while it sleeps, since its stack is cut short without one */
    cpu_use use;            /* at the last tick that found it ready to run */
    uint64_t tick_arrivals; /* and its count of arrivals then */
    /* Its count of arrivals at a stop that finds it where it was running. With more, it has been
     * off its CPU in between. 0 if any stop will do. */
    uint64_t true_arrivals;
    address_range last_stack; /* where its last copy came from */
    page_list last_pages;     /* likewise */
    input packed;             /* for SAMPLE_COPIED */
    uint64_t revision;
    uint64_t program_number;
} followed_thread;

/* Whether it is traced. */
static inline bool followed_thread_is_held(const followed_thread *thread)
{
    return thread->phase == SAMPLE_INTERRUPTED || thread->is_in_repair;
}

typedef struct followed_process {
    uint32_t id;
    VECTOR(followed_thread *) threads;
    char name[THREAD_NAME_BYTES];
    /* It is a child that may be about to trace its parent, as LeakSanitizer's is. */
    bool is_helper;
    struct followed_process *helped; /* that parent, if it is followed */
    unsigned helper_count;
    bool has_lost_thread; /* at the last update */
    bool has_run;         /* since its account was read */
    cpu_account account;
    thread_files files; /* of its first thread, for the account */
    bool is_closed;     /* its account has gone to its parent's */
    bool is_adopted;    /* by a process that is not followed */

    /* For the sampling of it. */
    sampled_program *program; /* NULL until a thread is to be sampled */
    uint64_t program_number;  /* it grows with each program */
    bool has_been_refused;
    bool has_exited; /* and is a zombie */
} followed_process;

typedef struct family_hooks {
    void (*end_thread)(void *context, followed_thread *thread);
    void (*end_process)(void *context, followed_process *process);
    void *context;
} family_hooks;

/* All zeros to begin, but for the hooks and the budget of files. */
typedef struct family {
    family_hooks hooks;
    uint32_t keeper; /* whose children are followed, but not itself; or 0 */
    thread_files keeper_files;
    uint32_t profiler; /* which is never followed, though it may be a descendant */
    VECTOR(followed_process *) processes;
    map process_ids; /* to a followed_process */
    map thread_ids;  /* to a followed_thread */
    VECTOR(uint32_t) free_slots;
    uint32_t slot_count;
    file_budget files;
    bool is_out_of_memory;

    /* Its children are the processes that have ended with no parent here: the keeper's, if there is
     * one. */
    cpu_account departed;
    uint64_t time_before; /* the CPU time at family_start_counting */
    bool has_lost_child;  /* a process has waited for a child, or a child has ended */
    uint32_t careless;    /* a process that was seen to have a child, and ignores SIGCHLD; or 0 */
} family;

void family_set_keeper(family *family, uint32_t id);

/* Reads the time of the children that the keeper has waited for, if there is one. */
void family_read_keepers_account(family *family);

/* Follows a process. NULL if it is not to be followed, or memory has run out. */
followed_process *family_add(family *family, uint32_t id);

/* Finds what has begun and what has ended, and reads each thread's schedule. A thread that the
 * sampler holds stays until it is let go. */
void family_update(family *family);

/* Finds the children of one thread now. */
void family_find_children(family *family, followed_thread *thread);

/* What its processes have done before now is not to be counted. */
void family_start_counting(family *family);

/* Reads the accounts of the processes that have run since they were last read. */
void family_read_accounts(family *family);

/* The CPU time of all the processes, those that have ended too, by the kernel's counts. */
uint64_t family_read_cpu_time(family *family);

static inline followed_process *family_find_process(const family *family, uint32_t id)
{
    return (followed_process *)map_get(&family->process_ids, id);
}

task_schedule followed_thread_read_schedule(followed_thread *thread);

static inline followed_thread *family_find_thread(const family *family, uint32_t id)
{
    return (followed_thread *)map_get(&family->thread_ids, id);
}

void family_release(family *family);

#endif
