/* The addresses of an entry's code. Empty ranges, and those that a linker dropped, are left out. */
#ifndef JITLAMP_TOOLS_DWARF_RANGES_H
#define JITLAMP_TOOLS_DWARF_RANGES_H

#include "tools/dwarf/entry.h"

/* Appends a span with `value` for each range. */
bool ranges_append(const unit *unit, const entry *entry, uint32_t value, spans *all,
                   jitlamp_error *fault);

/* The same, with the ranges that a linker dropped by moving them to address 0. */
bool ranges_append_stated(const unit *unit, const entry *entry, spans *all, jitlamp_error *fault);

/* Where the code is entered: its stated entry if that lies within it, or else its first range.
 * False if it has no code. */
bool ranges_entry_address(const unit *unit, const entry *entry, uint64_t *address,
                          jitlamp_error *fault);

#endif
