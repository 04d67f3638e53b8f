/* Tells debuggers about a program. */
#ifndef TOY_DEBUG_INFO_H
#define TOY_DEBUG_INFO_H

#include "program.h"

/* Takes the flags of jitlamp_jit_options. With the unwinder, a crash prints a backtrace. */
void debug_info_configure(uint64_t flags);

/* Call this once the code is in place, and before it runs. */
void debug_info_add(const program *program);

/* Call this before the code is unmapped. */
void debug_info_remove(const program *program);

#endif
