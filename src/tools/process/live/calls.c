#include "tools/process/live/calls.h"

#include "tools/process/live/native.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>

/* Calls that some CPUs or older headers lack. */
#ifndef SYS_poll
#define SYS_poll 0x10001
#define SYS_select 0x10002
#define SYS_pause 0x10003
#define SYS_epoll_wait 0x10004
#endif
#ifndef SYS_epoll_pwait2
#define SYS_epoll_pwait2 441
#endif

/* The C library keeps the first two real-time signals for itself. */
static const uint64_t library_signals = (uint64_t)3 << 31;

static const uint64_t ignored_by_default =
    (1u << SIGCHLD | 1u << SIGWINCH | 1u << SIGURG | 1u << SIGCONT) >> 1;

static bool has_own_handler(const task_status *status)
{
    return status->caught & ~status->blocked & ~library_signals;
}

/* A read from one of these returns as soon as it has anything, and has no timeout. A socket or a
 * terminal may have a timeout or a least count, which /proc does not show. */
static bool reads_in_one_step(task task, uint64_t descriptor)
{
    task_file file;
    return task_read_file(task, descriptor, &file) && (S_ISFIFO(file.mode) || file.is_event_source);
}

/* A stop makes a sleep write the time that is left, and the tracer puts the old bytes back. Those
 * would be wrong if a signal's handler ended the sleep just then. */
static bool sleep_restarts_exactly(const task_status *status, const system_call *call)
{
    return !status->has_seccomp &&
           (!call_time_left_address(call) || (native.can_repeat_calls && !has_own_handler(status)));
}

/* A call with a timeout keeps its deadline by going on as restart_syscall. A seccomp filter may
 * kill a thread for that call, and a tracer cannot read the filter. */
static bool restarts_exactly(task task, const task_status *status, const system_call *call)
{
    const uint64_t *arguments = call->arguments;
    switch (call->number) {
    case SYS_futex:
        return (arguments[1] & FUTEX_CMD_MASK) != FUTEX_WAIT_REQUEUE_PI &&
               (!arguments[3] || !status->has_seccomp);
    case SYS_clock_nanosleep:
        return arguments[1] & TIMER_ABSTIME || sleep_restarts_exactly(status, call);
    case SYS_nanosleep:
        return sleep_restarts_exactly(status, call);
    case SYS_poll:
        return !status->has_seccomp;
    /* These restart with the time that was left, so the stop would be added to their timeouts. */
    case SYS_select:
    case SYS_pselect6:
        return !arguments[4];
    case SYS_ppoll:
        return !arguments[2];
    /* A handler that ran just before the restart would leave the thread asleep. */
    case SYS_pause:
        return !has_own_handler(status);
    case SYS_fcntl:
        return (int)arguments[1] == F_SETLKW || (int)arguments[1] == F_OFD_SETLKW;
    case SYS_read:
    case SYS_readv:
        return reads_in_one_step(task, arguments[0]);
    case SYS_rt_sigsuspend:
    case SYS_wait4:
    case SYS_waitid:
    case SYS_flock:
        return true;
    default:
        return false;
    }
}

/* A restarted call keeps its arguments, and the kernel's function in which it sleeps tells what it
 * was. Only a futex, a poll and a sleep restart in this way. A sleep's function has no telling
 * name, so clock_nanosleep is known by the number of its clock. */
static uint64_t number_before_restart(const char *channel, const system_call *call)
{
    if (strstr(channel, "futex"))
        return SYS_futex;
    if (strstr(channel, "poll"))
        return SYS_poll;
    bool has_name = *channel && *channel != '0';
    return has_name && call->arguments[0] <= CLOCK_TAI ? SYS_clock_nanosleep : SYS_restart_syscall;
}

const char *call_why_not_to_stop(task task, const task_status *status, system_call *call)
{
    char channel[64];
    task_read(task, "wchan", channel, sizeof channel);
    if (call->number == SYS_restart_syscall)
        call->number = number_before_restart(channel, call);
    if (strstr(channel, "freezer") || strstr(channel, "refrigerator") ||
        strstr(channel, "get_signal"))
        return "it is frozen";
    if (status->state == 'D' || status->state == 'I')
        return "it is in uninterruptible sleep";
    if (!call->is_known)
        return "it is waiting in the kernel, outside any system call";
    return restarts_exactly(task, status, call) ? NULL : "a stop would disturb its system call";
}

bool call_waits_in_queue(const system_call *call)
{
    return call->is_known &&
           (call->number == SYS_futex || call->number == SYS_flock || call->number == SYS_fcntl);
}

bool call_can_be_repeated(const system_call *call)
{
    static const uint32_t numbers[] = {
        SYS_epoll_wait, SYS_epoll_pwait,  SYS_epoll_pwait2,   SYS_rt_sigtimedwait, SYS_semop,
        SYS_semtimedop, SYS_io_getevents, SYS_io_uring_enter, SYS_accept,          SYS_accept4,
        SYS_connect,    SYS_read,         SYS_readv,          SYS_preadv2,         SYS_recvfrom,
        SYS_recvmsg,    SYS_recvmmsg,     SYS_write,          SYS_writev,          SYS_pwritev2,
        SYS_sendto,     SYS_sendmsg,      SYS_sendmmsg,       SYS_sendfile,        SYS_splice,
        SYS_getrandom,  SYS_fallocate,    SYS_copy_file_range};
    for (size_t at = 0; at < sizeof numbers / sizeof *numbers; at++)
        if (call->number == numbers[at])
            return true;
    return false;
}

uint64_t call_time_left_address(const system_call *call)
{
    if (call->is_known && call->number == SYS_nanosleep)
        return call->arguments[1];
    if (call->is_known && call->number == SYS_clock_nanosleep)
        return call->arguments[1] & TIMER_ABSTIME ? 0 : call->arguments[3];
    return 0;
}

bool takes_any_signal(const task_status *status)
{
    return has_own_handler(status) || (status->ignored | ignored_by_default) & ~status->blocked;
}

bool signal_is_ignored(const task_status *status, int signal)
{
    return (status->ignored | (ignored_by_default & ~status->caught)) >> (signal - 1) & 1;
}
