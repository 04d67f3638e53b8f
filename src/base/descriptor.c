#include "base/descriptor.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>

void swallow_signal_of(int failure)
{
    if (failure != EPIPE && failure != EFBIG)
        return;
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, failure == EPIPE ? SIGPIPE : SIGXFSZ);
    sigtimedwait(&one, NULL, &(struct timespec){0});
}

static int write_parts(int descriptor, struct iovec *parts, int count)
{
    for (size_t done = 0;;) {
        for (; count && done >= parts->iov_len; count--)
            done -= parts++->iov_len;
        if (!count)
            return 0;
        *parts = (struct iovec){(char *)parts->iov_base + done, parts->iov_len - done};
        ssize_t wrote = writev(descriptor, parts, count);
        if (!wrote || (wrote < 0 && errno != EINTR))
            return wrote ? errno : EIO;
        done = wrote > 0 ? (size_t)wrote : 0;
    }
}

int descriptor_write_parts(int descriptor, struct iovec *parts, int count)
{
    sigset_t fatal, before;
    int cancel_state;
    sigemptyset(&fatal);
    sigaddset(&fatal, SIGPIPE);
    sigaddset(&fatal, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &fatal, &before);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    int failure = write_parts(descriptor, parts, count);
    swallow_signal_of(failure);
    pthread_setcancelstate(cancel_state, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return failure;
}
