/* A process's global variables, by name and by address. */
#ifndef JITLAMP_TOOLS_STACKS_GLOBALS_H
#define JITLAMP_TOOLS_STACKS_GLOBALS_H

#include "tools/process/modules.h"

/* In a module whose frames have been named. 0 if it has no such variable. */
uint64_t global_address(const module *module, const char *name);

/* Demangled, and with the offset if it is not 0, as in "accounts+48". NULL if no variable holds the
 * address. */
const char *global_name(modules *modules, uint64_t address);

#endif
