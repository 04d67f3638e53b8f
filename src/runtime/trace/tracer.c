#include "runtime/trace/tracer.h"

#include "base/status.h"
#include "runtime/trace/mailbox.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>

tracer_state tracer;

static pthread_mutex_t control_mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t output_mutex = PTHREAD_MUTEX_INITIALIZER;
static THREAD_LOCAL volatile bool wants_control, wants_output, has_blocked_signals;

/* From before the lock was wanted. */
static THREAD_LOCAL uint64_t signals_before;
static THREAD_LOCAL int cancel_state_before;

jitlamp_status control_lock(jitlamp_error *error)
{
    if (wants_control)
        return FAIL(error, JITLAMP_ERROR_BUSY, "this thread is already in a call to the tracer");
    wants_control = true;
    pthread_mutex_lock(&control_mutex);
    mailbox_enter();
    return JITLAMP_OK;
}

bool control_try_lock(void)
{
    if (wants_control || wants_output)
        return false;
    wants_control = true;
    if (pthread_mutex_trylock(&control_mutex))
        wants_control = false;
    else if (!mailbox_try_enter())
        control_unlock();
    return wants_control;
}

void control_unlock(void)
{
    mailbox_leave();
    pthread_mutex_unlock(&control_mutex);
    wants_control = false;
}

uint64_t signals_block(void)
{
    sigset_t all, signals;
    sigfillset(&all);
    /* The kernel kills a thread that blocks one of these when it happens. */
    sigdelset(&all, SIGSEGV);
    sigdelset(&all, SIGBUS);
    sigdelset(&all, SIGSYS);
    sigdelset(&all, SIGTRAP);
    pthread_sigmask(SIG_BLOCK, &all, &signals);
    uint64_t before;
    memcpy(&before, &signals, sizeof before);
    return before;
}

void signals_restore(uint64_t before)
{
    sigset_t signals;
    sigemptyset(&signals);
    memcpy(&signals, &before, sizeof before);
    pthread_sigmask(SIG_SETMASK, &signals, NULL);
}

static void want_output(bool blocks_signals)
{
    if (blocks_signals)
        signals_before = signals_block();
    wants_output = true;
    has_blocked_signals = blocks_signals;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state_before);
}

void output_forbid(void)
{
    want_output(tracer_has_started());
}

void output_allow(void)
{
    bool unblocks = has_blocked_signals;
    pthread_setcancelstate(cancel_state_before, NULL);
    wants_output = false;
    if (unblocks)
        signals_restore(signals_before);
}

static bool lock_output_mutex(bool blocks_signals)
{
    if (wants_output)
        return false;
    want_output(blocks_signals);
    pthread_mutex_lock(&output_mutex);
    return true;
}

bool output_lock(void)
{
    return lock_output_mutex(true);
}

bool output_lock_lightly(void)
{
    return lock_output_mutex(tracer_has_started());
}

void output_unlock(void)
{
    pthread_mutex_unlock(&output_mutex);
    output_allow();
}

bool output_seize(void)
{
    if (!pthread_mutex_trylock(&output_mutex))
        return false;
    pthread_mutex_init(&output_mutex, NULL);
    pthread_mutex_lock(&output_mutex);
    return true;
}
