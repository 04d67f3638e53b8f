/* The fault that began a crash. Many programs catch a fault, print something, and then abort or
 * raise the signal again, so the signal in the core says nothing of the fault. But the kernel
 * saved the faulting registers in a signal frame, on the stack that the handler ran on. */
#ifndef JITLAMP_TOOLS_STACKS_FAULTS_H
#define JITLAMP_TOOLS_STACKS_FAULTS_H

#include "tools/stacks/evidence.h"
#include "tools/stacks/fault.h"

/* The signal that ended the process, if it is a fault. */
fault fault_of_signal(const evidence *evidence);

/* The outermost fault whose handler is on a thread's stack. */
fault fault_being_handled(const evidence *evidence, size_t thread);

/* A signal is blocked in its own handler, so if the handler raises it again, it arrives only after
 * the handler has returned to the faulting instruction. This finds that fault. */
fault fault_of_returned_handler(const evidence *evidence);

/* The address of the frame of a handler from which the first thread has just returned, or 0. */
uint64_t returned_signal_frame(const evidence *evidence);

/* The registers of the code that a signal interrupted. */
bool signal_frame_registers(process *process, uint64_t frame, registers *saved);

#endif
