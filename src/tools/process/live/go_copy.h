/* A Go thread runs the scheduler, the collector, the vDSO and C code on a system stack, while its
 * goroutine's frames wait on another. The runtime's records lead from one to the other, and a
 * moment later the goroutine may be on another thread. So the records and both stacks are copied
 * together, while the thread holds still. This is for x86-64. */
#ifndef JITLAMP_TOOLS_PROCESS_LIVE_GO_COPY_H
#define JITLAMP_TOOLS_PROCESS_LIVE_GO_COPY_H

#include "tools/process/live/stack_copy.h"

/* Whether Go's linker made the program. */
bool go_copy_is_needed(const process *process);

/* After stack_copy_take. It sets `copy->system_g`, unless the thread's records cannot be found. */
void go_copy_add(stack_copy *copy, task task, const thread *thread);

#endif
