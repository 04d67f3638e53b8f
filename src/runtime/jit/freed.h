/* The latest addresses that a stock debugger knew a function at, and that the host has freed. The
 * object that covered one may be gone, and code that reuses it is still announced at once. */
#ifndef JITLAMP_JIT_FREED_H
#define JITLAMP_JIT_FREED_H

#include "runtime/code/function.h"

void freed_note(const code_function *function) INTERNAL(freed_note);

/* Does `function` reuse a noted address? Each note answers once. */
bool freed_is_reused(const code_function *function) INTERNAL(freed_is_reused);

void freed_forget(void) INTERNAL(freed_forget);

#endif
