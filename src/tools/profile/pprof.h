/* A profile for pprof: the protocol buffer of its profile.proto, compressed with gzip. */
#ifndef JITLAMP_TOOLS_PROFILE_PPROF_H
#define JITLAMP_TOOLS_PROFILE_PPROF_H

#include "tools/profile/call_tree.h"

#include <jitlamp/base.h>

/* How the samples were taken. Times are in nanoseconds. */
typedef struct pprof_header {
    bool is_wall;
    uint64_t period;
    uint64_t start; /* since 1970 */
    uint64_t duration;
} pprof_header;

jitlamp_status pprof_save(const char *path, const call_tree *tree, const pprof_header *header,
                          jitlamp_error *error);

#endif
