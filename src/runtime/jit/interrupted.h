/* Where a signal stopped a thread, by the handler's third argument. */
#ifndef JITLAMP_JIT_INTERRUPTED_H
#define JITLAMP_JIT_INTERRUPTED_H

#if defined(__x86_64__)
#include "runtime/jit/interrupted_x86_64.h"
#else
#include "runtime/jit/interrupted_aarch64.h"
#endif

#endif
