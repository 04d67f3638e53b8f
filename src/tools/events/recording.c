#include "tools/events/recording.h"

#include "base/status.h"
#include "format/trace_companion.h"
#include "format/trace_environment.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* Returns 0 for a trace or an empty file. */
static int look_at(const char *path, int flags, bool *has_blocks)
{
    trace_store store;
    int failure = store_open(&store, path, flags);
    *has_blocks = store.preamble.header.written > TRACE_BLOCK_BYTES;
    store_close(&store);
    return failure;
}

void recording_finish(const char *path)
{
    char *resolved = realpath(path, NULL);
    companion_recover(resolved ? resolved : path, &(trace_writer){0});
    free(resolved);
}

/* The file is a new one, so a process that still has the old one open keeps that. */
static int replace_trace(const char *path, bool keeps_earlier)
{
    bool has_blocks;
    char resolved[PATH_MAX];
    int failure = look_at(path, O_CREAT, &has_blocks);
    if (failure || !realpath(path, resolved))
        return failure ? failure : errno;
    recording_finish(resolved);
    look_at(resolved, 0, &has_blocks);
    if (!store_rotate(resolved, keeps_earlier && has_blocks ? TRACE_KEPT_FILES : 1))
        return errno;
    return look_at(resolved, O_CREAT, &has_blocks);
}

static jitlamp_status remove_rotated(const char *path, jitlamp_error *error)
{
    for (unsigned number = 1, goes_on = true; goes_on; number++) {
        char *older;
        if (asprintf(&older, "%s.%u", path, number) < 0)
            return FAIL_NO_MEMORY(error);
        goes_on = !look_at(older, 0, &(bool){0}) && !unlink(older);
        free(older);
    }
    return JITLAMP_OK;
}

jitlamp_status recording_prepare(const char *path, bool rotates, jitlamp_error *error)
{
    int failure = replace_trace(path, !rotates);
    if (failure)
        return store_describe_failure(failure, path, error);
    return rotates ? remove_rotated(path, error) : JITLAMP_OK;
}
