/* What each thread waits for, and who holds it. */
#ifndef JITLAMP_TOOLS_STACKS_WAITS_H
#define JITLAMP_TOOLS_STACKS_WAITS_H

#include "tools/stacks/evidence.h"

typedef enum wait_kind {
    WAIT_NONE, /* or for something that has no owner, such as a condition variable */
    WAIT_MUTEX,
    WAIT_READ_LOCK,
    WAIT_WRITE_LOCK,
    WAIT_STREAM_LOCK, /* a FILE's */
    WAIT_LOADER_LOCK,
    WAIT_JOIN /* the owner is the thread that must end */
} wait_kind;

typedef enum owner_state {
    OWNER_UNKNOWN,
    OWNER_THREAD,    /* a thread of this process */
    OWNER_GONE,      /* it has exited, or stayed in the parent at a fork */
    OWNER_ELSEWHERE, /* not in this process, but the lock may be shared with another */
    OWNER_READERS    /* a rwlock does not record which threads they are */
} owner_state;

typedef struct thread_wait {
    wait_kind kind;
    bool is_timed;
    /* glibc lets any thread release the lock, and not only its owner. */
    bool is_unchecked;
    bool is_shared;       /* with other processes */
    bool needs_registers; /* that a thread has only if it was stopped, to show the lock */
    uint64_t address;     /* of the lock; 0 for a join */
    const char *name;     /* of the lock, or NULL */
    owner_state owner_state;
    uint32_t owner_id; /* 0 if it is unknown */
    size_t owner;      /* for OWNER_THREAD, its index among the process's threads */
} thread_wait;

/* Threads that each wait for the next, and the last for the first. Or it is the first thread that
 * waits for a lock whose owner is gone. */
typedef struct deadlock {
    const size_t *threads;
    size_t count;
    bool is_certain; /* no other thread can end it by releasing a lock that it did not take */
} deadlock;

typedef struct deadlocks {
    deadlock *items;
    size_t count;
} deadlocks;

#endif
