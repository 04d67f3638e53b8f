/* Finding the head of a JIT's list, __jit_debug_descriptor, in a loaded file. */
#ifndef JITLAMP_TOOLS_GENERATED_JIT_DESCRIPTORS_H
#define JITLAMP_TOOLS_GENERATED_JIT_DESCRIPTORS_H

#include "tools/process/modules.h"

/* Each is an address in the process, or 0. */
typedef struct jit_interface {
    uint64_t descriptor;
    uint64_t state; /* jitlamp's jit_extension_state */
} jit_interface;

/* With `may_search`, a stripped library's data is searched for a descriptor that has no symbol. */
jit_interface jit_interface_of(module *file, module_loader *loader, bool may_search);

#endif
