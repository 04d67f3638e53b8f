/* What would make a reader draw the wrong conclusion from a difference. */
#ifndef JITLAMP_CLI_HEAP_DIFF_WARNINGS_H
#define JITLAMP_CLI_HEAP_DIFF_WARNINGS_H

#include "cli/heap/words.h"
#include "tools/snapshot/query/diff.h"

/* An array of sentences. `files` are in the order in which they were given. */
json_t *json_of_diff_warnings(const diff *diff, char *const *files);

#endif
