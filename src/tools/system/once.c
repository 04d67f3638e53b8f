#include "tools/system/once.h"

#include "base/status.h"

#include <stdlib.h>

jitlamp_status once_run_slowly(once *once, once_work *work, void *context, jitlamp_error *error)
{
    pthread_mutex_lock(&once->lock);
    if (!atomic_load_explicit(&once->is_done, memory_order_relaxed)) {
        jitlamp_error failure;
        once->status = work(context, &failure);
        if (once->status) {
            once->failure = malloc(sizeof failure);
            if (once->failure)
                *once->failure = failure;
        }
        atomic_store_explicit(&once->is_done, true, memory_order_release);
    }
    pthread_mutex_unlock(&once->lock);
    if (once->status && !once->failure)
        return FAIL_NO_MEMORY(error);
    if (once->status && error)
        *error = *once->failure;
    return once->status;
}

void once_release(once *once)
{
    free(once->failure);
}
