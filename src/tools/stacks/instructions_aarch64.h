/* What AArch64 code in a process would do, given its registers. */
#ifndef JITLAMP_TOOLS_STACKS_INSTRUCTIONS_AARCH64_H
#define JITLAMP_TOOLS_STACKS_INSTRUCTIONS_AARCH64_H

#include "tools/process/modules.h"

/* The system call that a thread is making. A core does not state it. */
system_call aarch64_system_call(modules *modules, const registers *registers);

/* What a function of one argument returns, if it only loads a word or forms an address. */
bool aarch64_evaluate_getter(modules *modules, uint64_t function, uint64_t argument,
                             uint64_t *result);

#endif
