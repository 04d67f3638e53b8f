/* Parallel loops. Workers claim tasks by an atomic counter, and the first failure stops them. */
#ifndef JITLAMP_TOOLS_SYSTEM_WORKERS_H
#define JITLAMP_TOOLS_SYSTEM_WORKERS_H

#include <jitlamp/base.h>

enum {
    MOST_WORKERS = 256
};

/* The number of workers for a user's wish, in which 0 means every CPU that this process may use. */
unsigned workers_for(unsigned wish);

/* `worker` is below the loop's number of workers, and no two tasks run with the same one at once.
 * Each worker gets its tasks in rising order. */
typedef jitlamp_status worker_task(void *context, unsigned worker, size_t task,
                                   jitlamp_error *error);

/* The caller is worker 0. If threads cannot be started, fewer do the work. */
jitlamp_status workers_run(unsigned workers, size_t tasks, worker_task *run, void *context,
                           jitlamp_error *error);

#endif
