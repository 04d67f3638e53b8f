/* Writing a whole file that tells of a heap. Heaps hold secrets, so only the user may read it. */
#ifndef JITLAMP_TOOLS_SNAPSHOT_QUERY_SAVE_H
#define JITLAMP_TOOLS_SNAPSHOT_QUERY_SAVE_H

#include "tools/system/output.h"

static inline jitlamp_status save_private(const char *path, const void *bytes, size_t count,
                                          jitlamp_error *error)
{
    output output;
    jitlamp_status status = output_create(&output, path, 0600, error);
    if (status)
        return status;
    if (!(status = output_write(&output, 0, bytes, count, error)))
        status = output_commit(&output, error);
    output_close(&output);
    return status;
}

#endif
