/* perf's two files. Callers hold the registry's lock. */
#ifndef JITLAMP_JIT_PERF_H
#define JITLAMP_JIT_PERF_H

#include "runtime/jit/registry.h"

#include <jitlamp/jit.h>

extern const listener perf_map_listener INTERNAL(perf_map_listener);
jitlamp_status perf_map_start(const jitlamp_jit_options *options, jitlamp_error *error)
    INTERNAL(perf_map_start);
void perf_map_stop(void) INTERNAL(perf_map_stop);

extern const listener perf_dump_listener INTERNAL(perf_dump_listener);
jitlamp_status perf_dump_start(const jitlamp_jit_options *options, jitlamp_error *error)
    INTERNAL(perf_dump_start);
void perf_dump_stop(void) INTERNAL(perf_dump_stop);

#endif
