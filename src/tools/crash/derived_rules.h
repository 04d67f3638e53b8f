/* Frame rules for a function that came without any, from its instructions. */
#ifndef JITLAMP_TOOLS_CRASH_DERIVED_RULES_H
#define JITLAMP_TOOLS_CRASH_DERIVED_RULES_H

#include "tools/crash/process.h"

/* All zeros to begin. Each function is analysed once. */
typedef struct deriver {
    map numbers; /* from a function's entry point to its index, plus one */
    VECTOR(struct derived_function) functions;
    uint64_t bytes_analysed;
} deriver;

/* `place` is that of `address`, and has a symbolizer. Returns why there are no rules, or NULL. */
const char *deriver_find(deriver *deriver, process *process, uint64_t address, code_place place,
                         frame_rules *rules);
void deriver_release(deriver *deriver);

#endif
