#include "runtime/trace/deadline.h"

#include "runtime/trace/mailbox.h"
#include "runtime/trace/tracer.h"

#include <errno.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static bool is_past(struct timespec time, uint64_t deadline)
{
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec >= deadline;
}

/* libc's clock is the quicker, but a test's library may fake it, so the kernel has the last word.
 */
bool deadline_watch(void)
{
    uint64_t run = mailbox.state.run, deadline = mailbox.request.deadline;
    if (!run || !deadline)
        return false;
    int saved_errno = errno;
    struct timespec time;
    if (!clock_gettime(CLOCK_REALTIME, &time) && is_past(time, deadline) &&
        !syscall(SYS_clock_gettime, CLOCK_REALTIME, &time) && is_past(time, deadline) &&
        atomic_compare_exchange_strong(&mailbox.state.run, &run, 0)) {
        mailbox.state.expired_run = run;
        tracer.obstacles |= OBSTACLE_REQUEST;
    }
    errno = saved_errno;
    return true;
}
