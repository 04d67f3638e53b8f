#include "tools/events/recording.h"

#include "base/status.h"
#include "format/trace_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* A trace, or an empty file. */
static bool is_replaceable(const char *path)
{
    uint64_t magic = 0;
    struct stat about;
    int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    bool is_trace = file >= 0 && !fstat(file, &about) && S_ISREG(about.st_mode) &&
                    (!read(file, &magic, sizeof magic) || magic == TRACE_MAGIC);
    if (file >= 0)
        close(file);
    return is_trace;
}

/* The file is a new one, so a process that still has the old one mapped keeps that. */
static jitlamp_status replace_trace(const char *path, const char *resolved, jitlamp_error *error)
{
    if (resolved && !is_replaceable(resolved))
        return FAIL(error, JITLAMP_ERROR_INVALID, "%s is not a trace file, so it is left alone",
                    path);
    int fresh =
        resolved && unlink(resolved) ? -1 : open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (fresh < 0)
        return FAIL(error, JITLAMP_ERROR_SYSTEM, "cannot write %s: %s", path, strerror(errno));
    close(fresh);
    return JITLAMP_OK;
}

static jitlamp_status remove_rotated(const char *path, jitlamp_error *error)
{
    for (unsigned number = 1, goes_on = true; goes_on; number++) {
        char *older;
        if (asprintf(&older, "%s.%u", path, number) < 0)
            return FAIL_NO_MEMORY(error);
        goes_on = is_replaceable(older) && !unlink(older);
        free(older);
    }
    return JITLAMP_OK;
}

jitlamp_status recording_prepare(const char *path, bool rotates, jitlamp_error *error)
{
    char *resolved = realpath(path, NULL);
    jitlamp_status status = replace_trace(path, resolved, error);
    free(resolved);
    return status || !rotates ? status : remove_rotated(path, error);
}
