/* Merged registrations, for a libgcc that `has_list`. Callers hold the registry's lock. */
#ifndef JITLAMP_JIT_RUNS_H
#define JITLAMP_JIT_RUNS_H

#include "runtime/jit/libgcc.h"

typedef struct run_member {
    uint64_t start;
    uint64_t end;
    const void *record; /* its FDE */
    struct registration_run *run;
} run_member;

/* False when memory has run out. A member may overlap one whose code is not running. */
bool runs_add(const libgcc_calls *calls, run_member *member) INTERNAL(runs_add);
void runs_remove(run_member *member) INTERNAL(runs_remove);

#endif
