/* JITLAMP_MATCH_GLOB and JITLAMP_MATCH_REGEX, which read every symbol, in parallel. */
#ifndef JITLAMP_TOOLS_INDEX_BY_PATTERN_H
#define JITLAMP_TOOLS_INDEX_BY_PATTERN_H

#include "tools/index/hits.h"

/* Fills one set of hits for each worker. */
jitlamp_status find_by_pattern(hits *sets, unsigned workers, const char *pattern, bool is_regex,
                               jitlamp_error *error);

#endif
