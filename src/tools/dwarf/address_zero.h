/* A linker leaves address 0 in the debug info of all that it drops. In an image that starts at 0,
 * as firmware does, one function or variable is really there. The symbol table tells which. */
#ifndef JITLAMP_TOOLS_DWARF_ADDRESS_ZERO_H
#define JITLAMP_TOOLS_DWARF_ADDRESS_ZERO_H

#include "tools/dwarf/entry.h"

/* Fills in the file's `symbols_at_zero`. False when memory has run out. */
bool address_zero_survey(dwarf_file *file);

/* Whether an entry that says it is at 0 really is. `size` is 0 if it is not known. */
bool address_zero_holds(const unit *unit, const entry *entry, uint64_t size, jitlamp_error *fault);

/* Whether the unit is assembly, and there are only labels at 0, which may have no entries. */
bool address_zero_may_hold_assembly(const unit *unit);

#endif
