/* Where one stack ends and another begins. A stack is often a region of its own, but not always:
 * a guard that MADV_GUARD_INSTALL marks does not split its mapping, so that many stacks may share a
 * region, and a coroutine's stack may be anywhere on the heap. */
#ifndef JITLAMP_TOOLS_UNWIND_STACK_BOUNDS_H
#define JITLAMP_TOOLS_UNWIND_STACK_BOUNDS_H

#include "tools/process/process.h"

/* Whether nothing shows that `high` lies on another stack than `low`, which is not above it. After
 * an overflow, `low` may lie under its stack. */
bool is_same_stack(process *process, const thread *thread, uint64_t low, uint64_t high);

/* Whether a frame at `address` can be the first on its stack: the stack ends just above it, or is
 * not the one that the thread started on. */
bool may_begin_stack(process *process, const thread *thread, uint64_t address);

#endif
