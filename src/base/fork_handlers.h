/* Handlers for fork that stay through exit.
 *
 * pthread_atfork ties its handlers to the calling module, and exit removes them. If another thread
 * is in one of them just then, glibc 2.36 aborts the process. So where the module can never be
 * unloaded, they are tied to none. */
#ifndef JITLAMP_BASE_FORK_HANDLERS_H
#define JITLAMP_BASE_FORK_HANDLERS_H

#include "base/internal.h"

#include <stdbool.h>

/* As pthread_atfork takes them. */
void fork_handlers_add(void (*before)(void), void (*in_parent)(void), void (*in_child)(void))
    INTERNAL(fork_handlers_add);

/* Whether this copy of the library is linked into the program itself. */
bool is_in_executable(void) INTERNAL(is_in_executable);

#endif
