/* A new thread begins just after its parent's clone call, on an empty stack. glibc gives those few
 * instructions no frame rules, since the parent has a caller there and the new thread has none. */
#ifndef JITLAMP_TOOLS_UNWIND_THREAD_START_H
#define JITLAMP_TOOLS_UNWIND_THREAD_START_H

#include "tools/process/modules.h"

/* Whether these are the registers of a thread that is still in those instructions. */
bool thread_has_just_started(modules *modules, const registers *registers);

#endif
