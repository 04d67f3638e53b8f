/* Finding the head of a JIT's list, __jit_debug_descriptor, in a loaded file. */
#ifndef JITLAMP_TOOLS_GENERATED_JIT_DESCRIPTORS_H
#define JITLAMP_TOOLS_GENERATED_JIT_DESCRIPTORS_H

#include "tools/process/modules.h"

/* Each is an address in the process, or 0. */
typedef struct jit_interface {
    uint64_t descriptor;
    uint64_t state;  /* jitlamp's jit_extension_state */
    bool is_foreign; /* its objects are not ELF, so it has neither */
} jit_interface;

/* By its symbols. */
jit_interface jit_interface_of(module *file, module_loader *loader);

/* If that found none, this searches the file's data for a descriptor that has no symbol. */
void jit_interface_search(jit_interface *found, const module *file, process *process);

#endif
