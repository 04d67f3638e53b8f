/* A linker leaves address 0 in the debug info of all that it drops. In an image that starts at 0,
 * as firmware does, one function or variable is really there. The symbol table tells which, and
 * without one, what is at 0 is unknown.
 *
 * gold moves a whole section to 0, so the later functions of a dropped section keep their offsets.
 * In a position-independent program, those may be the addresses of real code. */
#ifndef JITLAMP_TOOLS_DWARF_ADDRESS_ZERO_H
#define JITLAMP_TOOLS_DWARF_ADDRESS_ZERO_H

#include "tools/dwarf/entry.h"

/* Notes what the functions below need of the symbol table. False when memory has run out. */
bool address_zero_survey(dwarf_file *file);
void address_zero_release(dwarf_file *file); /* takes NULL */

/* Whether an entry that says it is at 0 really is. `size` is 0 if it is not known. */
bool address_zero_holds(const unit *unit, const entry *entry, uint64_t size, jitlamp_error *fault);

/* Whether gold linked the program, and no symbol has this range of a function. */
bool address_zero_may_be_offset(const unit *unit, uint64_t start, uint64_t end);

/* Whether the unit is assembly, and there are only labels at 0, which may have no entries. */
bool address_zero_may_hold_assembly(const unit *unit);

#endif
