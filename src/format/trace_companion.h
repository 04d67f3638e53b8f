/* The life of a companion, the hidden file that holds a trace's rings while hosts have them mapped.
 * The last user to leave merges it into the trace and deletes it. If that user is killed instead,
 * readers find the companion, and the next program to write that trace merges it.
 *
 * The rules of trace_store.h hold here too. */
#ifndef JITLAMP_FORMAT_TRACE_COMPANION_H
#define JITLAMP_FORMAT_TRACE_COMPANION_H

#include "format/trace_store.h"

/* All zeros is one that has not been joined. */
typedef struct trace_companion {
    trace_store trace;
    trace_store rings;
    /* A mapping that keeps a shared lock alive, and so shows that this process is a user. Children
     * inherit it, closing every descriptor leaves it, and `exec` or any kind of exit ends it. */
    void *presence;
    char trace_path[STORE_PATH_BYTES];
    char path[STORE_PATH_BYTES];
    const char *failed_path; /* one of those, after a failure */
} trace_companion;

/* False if it is too long. */
bool companion_path_of(char path[STORE_PATH_BYTES], const char *trace_path)
    INTERNAL(companion_path_of);

/* The reverse. False if `path` is not the name of a companion. */
bool companion_trace_path_of(char trace_path[STORE_PATH_BYTES], const char *path)
    INTERNAL(companion_trace_path_of);

/* Opens or makes both files, for `trace_path`. It may be called again, if descriptors were lost. */
int companion_join(trace_companion *companion, const trace_writer *writer) INTERNAL(companion_join);
void companion_leave(trace_companion *companion, const trace_writer *writer)
    INTERNAL(companion_leave);

/* Merges the companion of `trace_path`, if there is one and nobody uses it. It fails with ENOENT,
 * and leaves the companion, if the trace is not in the directory under any name. */
int companion_recover(const char *trace_path, const trace_writer *writer)
    INTERNAL(companion_recover);

#endif
