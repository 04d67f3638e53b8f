/* Keeps libgcc's unwinder in step with the code map. Callers hold the registry's lock. */
#ifndef JITLAMP_JIT_UNWINDER_H
#define JITLAMP_JIT_UNWINDER_H

#include "runtime/jit/registry.h"

#include <jitlamp/jit.h>

extern const listener unwinder_listener INTERNAL(unwinder_listener);

/* After libgcc_load. */
jitlamp_status unwinder_start(const jitlamp_jit_options *options, jitlamp_error *error)
    INTERNAL(unwinder_start);
void unwinder_stop(void) INTERNAL(unwinder_stop);

#endif
