/* With GOTRACEBACK=crash, Go ends a panic or a fault with SIGABRT. By then its signal handler has
 * long returned, and the cause is only in the goroutine's own record, its `g`. */
#ifndef JITLAMP_TOOLS_STACKS_GO_PANIC_H
#define JITLAMP_TOOLS_STACKS_GO_PANIC_H

#include "tools/stacks/fault.h"
#include "tools/stacks/last_message.h"

last_message go_panic_find(const evidence *evidence, size_t thread);

/* The fault that the first thread's runtime turned into its last panic or fatal error. */
fault go_panic_fault(const evidence *evidence);

#endif
