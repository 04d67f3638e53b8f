/* Whether what has piled up is a suspect. It is if the program can let go of it, and if it did not
 * come with the runtime or with a library. */
#ifndef JITLAMP_TOOLS_SNAPSHOT_QUERY_VERDICTS_H
#define JITLAMP_TOOLS_SNAPSHOT_QUERY_VERDICTS_H

#include "tools/snapshot/query/suspect.h"

/* The suspect has its cut, and `held` is the set of its preorder indices. */
verdict verdict_on(const snapshot *snapshot, const suspect *suspect, const uint64_t *held);

#endif
