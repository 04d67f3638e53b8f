/* Writes a private file piece by piece. Formats that spell out every stack can be far larger than
 * the call tree, so they are never held in memory. A failure sticks, and writer_finish reports it.
 */
#ifndef JITLAMP_TOOLS_PROFILE_WRITER_H
#define JITLAMP_TOOLS_PROFILE_WRITER_H

#include "containers/vector.h"
#include "tools/system/output.h"

#include <zlib.h>

typedef struct writer {
    output file;
    uint64_t size; /* of the file so far */
    text pending;
    bool is_gzip;
    z_stream deflater;
    jitlamp_status status;
    jitlamp_error *error;
} writer;

/* After a success, call writer_finish. The writer must not move. */
jitlamp_status writer_start(writer *writer, const char *path, bool is_gzip, jitlamp_error *error);

void writer_put(writer *writer, const char *bytes, size_t count);

/* Makes the writer fail unless `has_memory`. Returns whether it is still sound. */
bool writer_check(writer *writer, bool has_memory);

/* Puts the file in place, unless something has failed. */
jitlamp_status writer_finish(writer *writer);

#endif
