/* gdb 13 trusts a standard .debug_names, and then misses the names that its own would hold. But it
 * passes over one whose table of abbreviations ends in padding, which other readers accept. */
#ifndef JITLAMP_TOOLS_EXPORT_GDB_SHIELD_H
#define JITLAMP_TOOLS_EXPORT_GDB_SHIELD_H

#include "containers/vector.h"

/* Pads a .debug_names section, unless gdb would pass over it as it is. False when memory has run
 * out. */
bool gdb_shield_names(text *names, bool is_big_endian);

#endif
