/* From the workers' records to an index's file. Each step runs over the shards in parallel. A shard
 * is sorted by key, so the file is the same for any number of workers. */
#ifndef JITLAMP_TOOLS_INDEX_MERGE_H
#define JITLAMP_TOOLS_INDEX_MERGE_H

#include "tools/index/symbol_records.h"
#include "tools/system/output.h"

/* It may be called again after a failure. */
jitlamp_status merge_records(const symbol_records *sets, unsigned workers, const search *search,
                             const output *output, jitlamp_error *error);

#endif
