/* The scan: which entries become symbols. */
#ifndef JITLAMP_TOOLS_INDEX_COLLECT_H
#define JITLAMP_TOOLS_INDEX_COLLECT_H

#include "tools/dwarf/progress.h"
#include "tools/index/aliases.h"

/* Fills one set of records for each worker. */
jitlamp_status collect_symbols(program *program, const aliases *aliases, symbol_records *sets,
                               unsigned workers, progress_report report, jitlamp_error *error);

#endif
