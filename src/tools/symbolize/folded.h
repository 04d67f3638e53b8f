/* gold leaves the entries and the lines of all the functions that it folds at one address, and
 * nothing links an entry to its lines. The line table answers with the earliest sequence, so the
 * entry to go with it is the one that is declared closest above that sequence's first line. */
#ifndef JITLAMP_TOOLS_SYMBOLIZE_FOLDED_H
#define JITLAMP_TOOLS_SYMBOLIZE_FOLDED_H

#include "tools/dwarf/line_table.h"
#include "tools/dwarf/outline.h"
#include "tools/symbolize/unit_paths.h"

/* spans_settle, for the ranges of a unit's functions. Their values are nodes of the outline. */
bool folded_settle(spans *functions, const unit *unit, const outline *outline,
                   const line_table *lines, unit_paths *paths, jitlamp_error *fault);

#endif
