/* What an index rests on: each path that was tried, with the state that it was in. And the warnings
 * of its scan, which hold as long as the index does. */
#ifndef JITLAMP_TOOLS_INDEX_SOURCES_H
#define JITLAMP_TOOLS_INDEX_SOURCES_H

#include "tools/elf/search.h"
#include "tools/index/pieces.h"
#include "tools/index/store.h"

jitlamp_status sources_write(pieces *pieces, const search *search, stored_header *header,
                             jitlamp_error *error);

/* If no path has changed, passes on the warnings and returns true. */
bool sources_recall(const store *store, const jitlamp_program_options *options);

#endif
