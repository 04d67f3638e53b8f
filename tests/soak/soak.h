/* What the files of the soak's host share. Each worker takes random steps, of every kind. */
#ifndef JITLAMP_TESTS_SOAK_H
#define JITLAMP_TESTS_SOAK_H

#include "support/random.h"
#include "support/require.h"

#include <jitlamp/code.h>

#include <pthread.h>
#include <stdatomic.h>

enum {
    WORKERS = 4,
    MOST_PROCESSES = 8000
};

typedef struct worker {
    unsigned number;
    uint64_t seed;
    uint64_t ticks;
    bool is_in_child;
} worker;

/* What is finished, in a file that outlives a kill. drive.py has the same layout. */
typedef struct ledger {
    _Atomic uint64_t should_stop;
    _Atomic uint64_t ticks[WORKERS];
    _Atomic uint64_t snapshots[WORKERS];
    _Atomic uint64_t refusals; /* for a full disk */
    _Atomic uint64_t process_count;
    _Atomic uint64_t processes[MOST_PROCESSES]; /* the host, and then its children */
} ledger;

extern ledger *progress;

/* A number from the variable SOAK_<name>, or 0. */
uint64_t setting(const char *name);

static inline unsigned pick(worker *worker, uint64_t limit)
{
    return (unsigned)random_below(&worker->seed, limit);
}

/* Requires success. */
void must(jitlamp_status status, const jitlamp_error *error);

/* The same, but false if a disk that is meant to fill was the cause. */
bool disk_allowed(jitlamp_status status, const jitlamp_error *error);
void disk_fill_or_free(worker *worker);

/* Held for writing by a fork: before libgcc 13, the host's own backtraces may not overlap one. */
extern pthread_rwlock_t unwinding;

void functions_begin(void);
void functions_end(void);
void functions_change(worker *worker);
void functions_run(worker *worker);
void functions_look_up(worker *worker); /* signal-safe */
void functions_flush(worker *worker);
void functions_write_object(worker *worker);

void heaps_write(worker *worker);
void heaps_fork(worker *worker);

/* Held for writing from a stop to the next start. */
extern pthread_rwlock_t restarting;

void tracing_begin(void);
void tracing_end(void);
void tracing_tick(worker *worker);
void tracing_switch(worker *worker);
void tracing_snap(worker *worker);
void tracing_restart(worker *worker);

#endif
