/* The operations of a DWARF expression. Nothing here evaluates one. */
#ifndef JITLAMP_TOOLS_DWARF_EXPRESSION_H
#define JITLAMP_TOOLS_DWARF_EXPRESSION_H

#include "tools/dwarf/file.h"

/* Whether it needs a value from the function's entry, which only the caller's frame can give.
 * What follows an unknown operation is not looked at. */
bool expression_uses_entry_value(cursor expression, encoding encoding);

#endif
