/* From the workers' claims to an index's file. Each step runs over the shards in parallel. A shard
 * is sorted by key, so the file is the same for any number of workers. */
#ifndef JITLAMP_TOOLS_INDEX_MERGE_H
#define JITLAMP_TOOLS_INDEX_MERGE_H

#include "tools/index/claims.h"
#include "tools/system/output.h"

/* It may be called again after a failure. */
jitlamp_status merge_claims(const claims *sets, unsigned workers, const search *search,
                            const output *output, jitlamp_error *error);

#endif
