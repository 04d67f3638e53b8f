/* The library's side of `jitlamp gdb` and `jitlamp lldb`.
 *
 * They read the list themselves at each stop, so they need no announcement, except of a function
 * that a breakpoint may match. They write their breakpoints here as patterns, and the host stops
 * for those functions alone. */
#ifndef JITLAMP_JIT_EXTENSION_H
#define JITLAMP_JIT_EXTENSION_H

#include "runtime/code/function.h"

/* `is_watched` says that there is a breakpoint on the interface's own hook. */
bool extension_is_present(bool is_watched) INTERNAL(extension_is_present);

/* The next extension must not inherit the patterns of one that has left. */
void extension_forget(void) INTERNAL(extension_forget);

/* Tells of a function that has just come, gone or moved, if a pattern matches it. For a move, both
 * are given. */
void extension_report(const code_function *added, const code_function *removed)
    INTERNAL(extension_report);

/* Tells that every function has gone, if there is any pattern. */
void extension_report_all(void) INTERNAL(extension_report_all);

#endif
