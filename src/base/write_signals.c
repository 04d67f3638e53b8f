#include "base/write_signals.h"

#include <errno.h>
#include <stddef.h>

void write_signals_hold(sigset_t *before)
{
    sigset_t both;
    sigemptyset(&both);
    sigaddset(&both, SIGPIPE);
    sigaddset(&both, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &both, before);
}

void write_signals_drop(int failure, const sigset_t *before)
{
    if (failure == EPIPE || failure == EFBIG) {
        sigset_t one;
        sigemptyset(&one);
        sigaddset(&one, failure == EPIPE ? SIGPIPE : SIGXFSZ);
        sigtimedwait(&one, NULL, &(struct timespec){0});
    }
    if (before)
        pthread_sigmask(SIG_SETMASK, before, NULL);
}
