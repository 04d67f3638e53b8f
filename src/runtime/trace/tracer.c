#include "runtime/trace/tracer.h"

#include "base/status.h"

#include <errno.h>
#include <pthread.h>

tracer_state tracer;

static pthread_mutex_t control_mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t output_mutex = PTHREAD_MUTEX_INITIALIZER;
static THREAD_LOCAL volatile bool wants_control, wants_output;

/* The holder's. */
static sigset_t signals_before;
static int cancel_state_before;

jitlamp_status control_lock(jitlamp_error *error)
{
    if (wants_control)
        return FAIL(error, JITLAMP_ERROR_BUSY, "this thread is already in a call to the tracer");
    wants_control = true;
    pthread_mutex_lock(&control_mutex);
    return JITLAMP_OK;
}

void control_unlock(void)
{
    pthread_mutex_unlock(&control_mutex);
    wants_control = false;
}

bool output_lock(void)
{
    if (wants_output)
        return false;
    sigset_t all, signals;
    int cancel_state;
    sigfillset(&all);
    /* The kernel kills a thread that blocks one of these when it happens. */
    sigdelset(&all, SIGSEGV);
    sigdelset(&all, SIGBUS);
    sigdelset(&all, SIGSYS);
    sigdelset(&all, SIGTRAP);
    pthread_sigmask(SIG_BLOCK, &all, &signals);
    wants_output = true;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    pthread_mutex_lock(&output_mutex);
    signals_before = signals;
    cancel_state_before = cancel_state;
    return true;
}

void output_unlock(void)
{
    sigset_t signals = signals_before;
    int cancel_state = cancel_state_before;
    pthread_mutex_unlock(&output_mutex);
    pthread_setcancelstate(cancel_state, NULL);
    wants_output = false;
    pthread_sigmask(SIG_SETMASK, &signals, NULL);
}

void swallow_signal_of(int failure)
{
    if (failure != EPIPE && failure != EFBIG)
        return;
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, failure == EPIPE ? SIGPIPE : SIGXFSZ);
    sigtimedwait(&one, NULL, &(struct timespec){0});
}
