/* gdb 13 trusts a standard .debug_names, and then misses the names that its own would hold. But it
 * passes over one whose table of abbreviations ends in padding, which other readers accept. */
#ifndef JITLAMP_TOOLS_EXPORT_DEBUG_NAMES_PADDING_H
#define JITLAMP_TOOLS_EXPORT_DEBUG_NAMES_PADDING_H

#include "containers/vector.h"

/* Pads a .debug_names section, unless gdb would pass over it as it is. False when memory has run
 * out. */
bool debug_names_pad_for_gdb(text *names, bool is_big_endian);

#endif
