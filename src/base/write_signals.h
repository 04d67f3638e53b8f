/* A write that fails can raise SIGPIPE or SIGXFSZ, which would kill the host. Signal-safe. */
#ifndef JITLAMP_BASE_WRITE_SIGNALS_H
#define JITLAMP_BASE_WRITE_SIGNALS_H

#include "base/internal.h"

#include <signal.h>

/* Blocks both, and keeps the old mask in `before`. */
void write_signals_hold(sigset_t *before) INTERNAL(write_signals_hold);

/* Takes back the signal that came with this errno, if any, and puts the old mask back. `before` is
 * NULL for a caller that has blocked the signals by itself. */
void write_signals_drop(int failure, const sigset_t *before) INTERNAL(write_signals_drop);

#endif
