/* One suspect, in sentences and in JSON. */
#ifndef JITLAMP_CLI_HEAP_SUSPECT_REPORT_H
#define JITLAMP_CLI_HEAP_SUSPECT_REPORT_H

#include "cli/heap/words.h"
#include "tools/snapshot/query/suspects.h"

/* Its "text" is what the terminal shows. */
json_t *json_of_suspect(const routes *routes, const suspect *suspect);
json_t *json_of_set_aside(const routes *routes, const suspect *pile);

/* "500 Order objects hold 9.6 MB, 85% of the heap". */
phrase phrase_of_amount(const snapshot *snapshot, const suspect *suspect);
/* "the Map @31, in the field `orders`". */
phrase phrase_of_holder(const snapshot *snapshot, const holder *holder);

#endif
