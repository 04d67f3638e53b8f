#include "base/descriptor.h"

#include "base/write_signals.h"

#include <errno.h>
#include <pthread.h>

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
    sigset_t signals;
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    write_signals_hold(&signals);
    int failure = write_parts(descriptor, parts, count);
    write_signals_drop(failure, &signals);
    pthread_setcancelstate(cancel_state, NULL);
    return failure;
}
