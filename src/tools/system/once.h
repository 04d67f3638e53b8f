/* Work that the first thread to need it does, and whose result, good or bad, all then share. */
#ifndef JITLAMP_TOOLS_SYSTEM_ONCE_H
#define JITLAMP_TOOLS_SYSTEM_ONCE_H

#include <jitlamp/base.h>

#include <pthread.h>
#include <stdatomic.h>

/* All zeros is work not yet done. */
typedef struct once {
    pthread_mutex_t lock;
    atomic_bool is_done;
    jitlamp_status status;
    jitlamp_error *failure;
} once;

typedef jitlamp_status once_work(void *context, jitlamp_error *error);

jitlamp_status once_run_slowly(once *once, once_work *work, void *context, jitlamp_error *error);

static inline jitlamp_status once_run(once *once, once_work *work, void *context,
                                      jitlamp_error *error)
{
    if (atomic_load_explicit(&once->is_done, memory_order_acquire) && !once->status)
        return JITLAMP_OK;
    return once_run_slowly(once, work, context, error);
}

void once_release(once *once);

#endif
