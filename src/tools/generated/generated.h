/* Generated code lies in no file, so its names and frame rules must come from its runtime. This
 * asks each source that a runtime may have written. */
#ifndef JITLAMP_TOOLS_GENERATED_GENERATED_H
#define JITLAMP_TOOLS_GENERATED_GENERATED_H

#include "tools/generated/jit_lists.h"

typedef struct generated {
    modules *modules;
    jit_lists lists;
    bool has_undescribed_code;
} generated;

void generated_open(generated *generated, modules *modules);
void generated_close(generated *generated);

/* The JIT's object that describes an address, or else the file that holds it. */
module_address generated_find_module(generated *generated, uint64_t address);

/* modules_is_code, which also trusts a JIT's object where a core has left its code out. */
bool generated_is_code(generated *generated, uint64_t address);

#endif
