/* To read a filter, a thread must be stopped, so filters are only counted. Every process in a
 * container has the container's, which refuses a call with an errno and kills nobody. So a filter
 * is taken for harmless if the first process and this command have as many. */
#include "tools/tracer/sandbox.h"

#include "base/status.h"

#include <unistd.h>

static bool has_same_filters(uint32_t id, const task_status *other)
{
    task_status status;
    return task_read_status((task){id, id}, &status) && other->seccomp_filters &&
           status.seccomp_filters == other->seccomp_filters;
}

jitlamp_status sandbox_check(const host *host, jitlamp_error *error)
{
    for (size_t at = 0; at < host->target.threads.count; at++) {
        task task = {host->process.id, (uint32_t)host->target.threads.items[at]};
        task_status status;
        if (task_read_status(task, &status) && status.has_seccomp &&
            !(has_same_filters(1, &status) && has_same_filters((uint32_t)getpid(), &status)))
            return FAIL(error, JITLAMP_ERROR_INVALID,
                        "thread %u of process %u has a seccomp filter, which might kill it for the "
                        "system calls that tracing makes; if the filter allows those, give --force",
                        task.thread, task.process);
    }
    return JITLAMP_OK;
}
