/* Tells debuggers about a program. */
#ifndef TOY_DEBUG_INFO_H
#define TOY_DEBUG_INFO_H

#include "program.h"

/* Has a stock debugger load one object for each function, as JITs without jitlamp do. */
void debug_info_announce_each(void);

/* Call this once the code is in place, and before it runs. */
void debug_info_add(const program *program);

/* Call this before the code is unmapped. */
void debug_info_remove(const program *program);

#endif
