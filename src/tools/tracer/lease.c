#include "tools/tracer/lease.h"

#include "format/trace_mailbox.h"

#include <errno.h>
#include <signal.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

/* The kernel reads the length inside the call that writes. */
static volatile struct iovec leased;

static void end_lease(__attribute__((unused)) int signal)
{
    leased.iov_len = 0;
}

static void catch_timer(void)
{
    static bool is_caught;
    if (is_caught)
        return;
    is_caught = true;
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGRTMIN);
    sigaction(SIGRTMIN, &(struct sigaction){.sa_handler = end_lease, .sa_flags = SA_RESTART}, NULL);
    pthread_sigmask(SIG_UNBLOCK, &signals, NULL);
}

static bool start_timer(timer_t *timer)
{
    static const struct itimerspec once = {.it_value.tv_nsec =
                                               MAILBOX_LEASE_MILLISECONDS * 1000000L};
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGRTMIN};
    event._sigev_un._tid = gettid();
    catch_timer();
    return !timer_create(CLOCK_MONOTONIC, &event, timer) && !timer_settime(*timer, 0, &once, NULL);
}

lease_result lease_write(int memory, uint64_t address, const void *bytes, size_t count,
                         lease_check *check, void *context)
{
    for (;;) {
        timer_t timer;
        leased.iov_base = (void *)bytes;
        leased.iov_len = count;
        if (!start_timer(&timer))
            return LEASE_FAILED;
        bool is_allowed = check(context);
        ssize_t wrote =
            is_allowed ? pwritev(memory, (struct iovec *)&leased, 1, (off_t)address) : 0;
        int failure = wrote < 0 ? errno : EIO;
        timer_delete(timer);
        errno = failure;
        if (!is_allowed)
            return LEASE_REFUSED;
        if (wrote || leased.iov_len)
            return wrote == (ssize_t)count ? LEASE_WRITTEN : LEASE_FAILED;
    }
}
