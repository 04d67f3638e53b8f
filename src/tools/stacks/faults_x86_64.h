/* Telling a fault from x86-64's registers, where the kernel has left no siginfo_t. */
#ifndef JITLAMP_TOOLS_STACKS_FAULTS_X86_64_H
#define JITLAMP_TOOLS_STACKS_FAULTS_X86_64_H

#include "tools/stacks/evidence.h"
#include "tools/stacks/fault.h"

/* The fault for which the kernel built a signal frame, if it was for one. `stated` is what the
 * place of the frame's siginfo_t holds. */
fault x86_64_saved_fault(const evidence *evidence, const thread *thread, uint64_t frame,
                         const registers *saved, fault stated);

/* The SIGSEGV that a thread's next instruction must cause, by the mappings. */
fault x86_64_next_fault(const evidence *evidence, const thread *thread);

/* The address that a thread's next instruction writes to, if nothing about that instruction could
 * cause a protection fault. 0 otherwise. */
uint64_t x86_64_plain_store(const evidence *evidence, const thread *thread);

#endif
