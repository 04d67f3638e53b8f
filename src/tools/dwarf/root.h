/* Opens a unit by reading its root entry, which says how to read the rest. That is all it costs. */
#ifndef JITLAMP_TOOLS_DWARF_ROOT_H
#define JITLAMP_TOOLS_DWARF_ROOT_H

#include "tools/dwarf/entry.h"

bool unit_open(unit *unit, unit_header *header, jitlamp_error *fault);

/* A type unit states no directory. This finds that of the unit whose files it shares, or NULL. */
const char *unit_directory(const unit *unit, jitlamp_error *fault);

/* Reads an entry of any unit, opening that unit in `unit` unless it is open there already. */
bool entry_visit(unit *unit, entry_position position, entry *entry, jitlamp_error *fault);

#endif
