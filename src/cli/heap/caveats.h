/* What a verdict does not cover. A false all-clear is the worst answer, so "Nothing piles up" is
 * said only where none of this could hide a leak. */
#ifndef JITLAMP_CLI_HEAP_CAVEATS_H
#define JITLAMP_CLI_HEAP_CAVEATS_H

#include "cli/heap/words.h"
#include "tools/snapshot/query/suspects.h"

/* "headline", if there is something to say before the suspects or in place of them; "caveats", the
 * sentences that follow; and the sizes in those. */
json_t *json_of_caveats(const snapshot *snapshot, const suspect_list *suspects);

#endif
