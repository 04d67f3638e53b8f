#include "runtime/trace/sweep.h"

#include "format/trace_companion.h"
#include "format/trace_directory.h"
#include "format/trace_environment.h"
#include "runtime/trace/tracer.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MOST_ORPHANS = 2,
    MOST_RECOVERED = 100,
    MOST_RECOVERED_RINGS = 16 /* their size in all, in full rings */
};

/* What one pass over the directory has found. */
typedef struct sweep_tally {
    uint64_t count;
    uint64_t bytes;
    uint64_t oldest_time;
    char oldest[STORE_PATH_BYTES];
} sweep_tally;

/* Here and not on the stack, which may be a signal handler's. */
static trace_directory swept;
static sweep_tally sweep_found;

static void add_to_tally(const char *path)
{
    struct stat status;
    if (stat(path, &status))
        return;
    uint64_t time = (uint64_t)status.st_mtim.tv_sec * 1000000000 + (uint64_t)status.st_mtim.tv_nsec;
    if (!sweep_found.count++ || time < sweep_found.oldest_time) {
        sweep_found.oldest_time = time;
        memcpy(sweep_found.oldest, path, strlen(path) + 1);
    }
    sweep_found.bytes += (uint64_t)status.st_size;
}

/* Tallies the orphans, and says whether there was any other companion to merge. */
static bool recover_companions(const char *path, const trace_writer *writer)
{
    static char trace_path[STORE_PATH_BYTES];
    bool has_merged = false;
    sweep_found.count = sweep_found.bytes = 0;
    for (directory_open(&swept, path); directory_next(&swept);) {
        if (!companion_trace_path_of(trace_path, swept.path))
            continue;
        int failure = companion_recover(trace_path, writer);
        has_merged |= !failure;
        if (failure == ENOENT)
            add_to_tally(swept.path);
    }
    directory_close(&swept);
    return has_merged;
}

static bool is_default_name(const char *name)
{
    const char *id = strstr(TRACE_DEFAULT_FILE, "%p");
    size_t before = (size_t)(id - TRACE_DEFAULT_FILE);
    return !strncmp(name, TRACE_DEFAULT_FILE, before) &&
           !strcmp(name + before + strspn(name + before, "0123456789"), id + 2);
}

static void tally_recovered_traces(const char *path)
{
    static trace_store trace;
    sweep_found.count = sweep_found.bytes = 0;
    for (directory_open(&swept, path); directory_next(&swept);) {
        if (!is_default_name(swept.name) || store_open(&trace, swept.path, 0))
            continue;
        if (trace.preamble.recovered && !store_byte_is_locked(&trace, STORE_LOCK_OF_USERS))
            add_to_tally(swept.path);
        store_close(&trace);
    }
    directory_close(&swept);
}

void sweep_directory(const char *path, bool is_default, const trace_writer *writer)
{
    bool has_merged = false;
    do
        has_merged |= recover_companions(path, writer);
    while (sweep_found.count > MOST_ORPHANS && !unlink(sweep_found.oldest));
    if (!has_merged || !is_default)
        return;
    do
        tally_recovered_traces(path);
    while ((sweep_found.count > MOST_RECOVERED ||
            (sweep_found.count > tracer.options.stream_files &&
             sweep_found.bytes / MOST_RECOVERED_RINGS > tracer.options.ring_bytes)) &&
           !unlink(sweep_found.oldest));
}
