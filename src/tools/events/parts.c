#include "tools/events/parts.h"

#include "format/trace_companion.h"
#include "format/trace_directory.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

trace_preamble trace_read_preamble(int descriptor)
{
    trace_preamble preamble = {0};
    const trace_header *header = &preamble.header;
    bool is_sound = pread(descriptor, &preamble, sizeof preamble, 0) >= (ssize_t)sizeof *header &&
                    header->magic == TRACE_MAGIC && header->kind == TRACE_BLOCK_FILE &&
                    header->check == trace_header_check(header);
    return is_sound ? preamble : (trace_preamble){0};
}

/* The path may come from a file, so nothing but a regular file is opened. */
static int open_regular(const char *path)
{
    struct stat about;
    return stat(path, &about) || !S_ISREG(about.st_mode)
               ? -1
               : open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

static void try_companion(trace_parts *parts, const char *path)
{
    int descriptor = parts->is_found ? -1 : open_regular(path);
    if (descriptor < 0)
        return;
    uint64_t id = trace_read_preamble(descriptor).id;
    close(descriptor);
    if (!id || id == parts->merged || (parts->companion && id != parts->companion))
        return;
    parts->is_found = true;
    parts->companion = id;
    memmove(parts->path, path, strlen(path) + 1);
}

/* By the name that it was given, and then by the one that suits the trace's own. */
static void look_beside(trace_parts *parts, const char *trace_path)
{
    char path[STORE_PATH_BYTES];
    if (*parts->path &&
        snprintf(path, sizeof path, "%.*s%s", (int)(path_name_of(trace_path) - trace_path),
                 trace_path, path_name_of(parts->path)) < (int)sizeof path)
        try_companion(parts, path);
    if (companion_path_of(path, trace_path))
        try_companion(parts, path);
}

static void read_link_to_companion(trace_parts *parts, const char *trace_path)
{
    struct stat about;
    parts->is_trace_gone = stat(trace_path, &about) ? errno == ENOENT : !about.st_size;
    int descriptor = open_regular(trace_path);
    if (descriptor < 0)
        return;
    trace_preamble preamble = trace_read_preamble(descriptor);
    parts->merged = preamble.merged;
    parts->earlier_id = preamble.earlier_id;
    parts->carried_over = preamble.carried_over;
    parts->companion = preamble.companion == preamble.merged ? 0 : preamble.companion;
    if (parts->companion &&
        pread(descriptor, parts->path, TRACE_BLOCK_BYTES - TRACE_COMPANION_PATH_AT,
              TRACE_COMPANION_PATH_AT) < 0)
        *parts->path = 0;
    close(descriptor);
}

void trace_find_parts(trace_parts *parts, const char *trace_path)
{
    *parts = (trace_parts){0};
    read_link_to_companion(parts, trace_path);
    look_beside(parts, trace_path);
    char *resolved = realpath(trace_path, NULL);
    if (resolved)
        look_beside(parts, resolved);
    free(resolved);
    try_companion(parts, parts->path);
}
