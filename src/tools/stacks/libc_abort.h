/* The message with which glibc aborted a thread: a failed assertion, or a fatal error of its own.
 */
#ifndef JITLAMP_TOOLS_STACKS_LIBC_ABORT_H
#define JITLAMP_TOOLS_STACKS_LIBC_ABORT_H

#include "tools/stacks/last_message.h"

last_message libc_abort_find(const evidence *evidence, size_t thread);

#endif
