/* One suspect, in sentences and in JSON. */
#ifndef JITLAMP_CLI_HEAP_SUSPECT_REPORT_H
#define JITLAMP_CLI_HEAP_SUSPECT_REPORT_H

#include "cli/heap/request.h"
#include "tools/snapshot/query/suspects.h"

/* Its "text" is what the terminal shows. */
json_t *json_of_suspect(const routes *routes, const suspect *suspect);

#endif
