/* What host.c registers its code with: jitlamp, or the plain interface. Failures end the program.
 */
#ifndef JITLAMP_TESTS_HOST_H
#define JITLAMP_TESTS_HOST_H

#include <jitlamp/jit.h>

#define ARENA_ADDRESS 0x200000000000

void registry_add(const jitlamp_function *function);
void registry_remove(uintptr_t entry);
void registry_move(uintptr_t entry, jitlamp_range range);

/* False if it has no such command. */
bool registry_command(const char *command, long argument);

/* Defines the functions from `first` up to `end`, and returns `result`. It has no debug info, so
 * `step` passes over it. */
uintptr_t opaque_compile(void (*define)(long index, long number), long first, long end,
                         uintptr_t result);

#endif
