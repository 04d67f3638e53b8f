#include "runtime/trace/mailbox.h"

#include "runtime/trace/copy_note.h"
#include "runtime/trace/cpu.h"

#include <errno.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
    CLAIM_MILLISECONDS = 2000 - MAILBOX_GRACE_MILLISECONDS,
    CALL_MILLISECONDS = 500
};

__attribute__((used)) trace_mailbox mailbox;

__asm__(COPY_NOTE(MAILBOX_NOTE_NAME, MAILBOX_VERSION, "jitlamp__mailbox"));

/* The trampoline must know which registers to save before any site can reach it. */
void mailbox_open(void)
{
    if (!mailbox.state.is_open)
        cpu_prepare();
    mailbox.state.is_open = true;
}

/* By raw system calls, which are no points of cancellation, and which no test's library fakes. */
bool mailbox_pause(uint64_t *since, uint64_t milliseconds)
{
    int saved_errno = errno;
    struct timespec time = {0};
    bool has_clock = !syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &time);
    uint64_t now = (uint64_t)time.tv_sec * 1000 + (uint64_t)time.tv_nsec / 1000000;
    *since = *since ? *since : now;
    bool has_time = has_clock && now - *since < milliseconds;
    if (has_time)
        syscall(SYS_clock_nanosleep, CLOCK_MONOTONIC, 0, &(struct timespec){.tv_nsec = 200000},
                NULL);
    errno = saved_errno;
    return has_time;
}

bool mailbox_try_enter(void)
{
    mailbox.state.is_busy = true;
    if (!mailbox.state.claim)
        return true;
    mailbox_leave();
    return false;
}

void mailbox_outlast_lease(void)
{
    for (uint64_t since = 0; mailbox_pause(&since, MAILBOX_GRACE_MILLISECONDS);)
        continue;
}

/* The command checks its claim before each write, so one that was only slow does no harm. */
void mailbox_enter(void)
{
    while (!mailbox_try_enter()) {
        uint64_t claim = mailbox.state.claim, since = 0;
        while (claim && mailbox.state.claim == claim && mailbox_pause(&since, CLAIM_MILLISECONDS))
            continue;
        if (claim && atomic_compare_exchange_strong(&mailbox.state.claim, &claim, 0))
            mailbox_outlast_lease();
    }
}

void mailbox_leave(void)
{
    atomic_store_explicit(&mailbox.state.is_busy, false, memory_order_release);
}

/* A command that has left several calls unanswered is taken for dead, and not waited for. */
void mailbox_call(trace_mailbox *copy)
{
    mailbox_state *state = &copy->state;
    if (!state->run)
        return;
    uint64_t call = ++state->calls, since = 0;
    while (state->run && call - state->answered - 1 < 3 && mailbox_pause(&since, CALL_MILLISECONDS))
        continue;
}
