/* What the command needs of an index, beyond <jitlamp/index.h>. */
#ifndef JITLAMP_TOOLS_INDEX_INDEX_H
#define JITLAMP_TOOLS_INDEX_INDEX_H

#include <jitlamp/index.h>

typedef struct index_summary {
    const char *cache_path; /* NULL if it could not be stored. It lasts as long as the index. */
    bool is_new;
    uint64_t bytes;
    uint64_t symbols;
    uint64_t addresses;
} index_summary;

/* Checks all of the index, and builds it again if it is damaged. */
jitlamp_status index_summarize(jitlamp_index *index, index_summary *summary, jitlamp_error *error);

#endif
