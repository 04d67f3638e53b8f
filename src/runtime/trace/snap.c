#include "runtime/trace/snap.h"

#include "base/status.h"
#include "runtime/trace/catalog_blocks.h"
#include "runtime/trace/lane.h"
#include "runtime/trace/primary.h"

#include <errno.h>
#include <string.h>

static uint64_t snap_count;

/* Here and not on the stack, which may be a signal handler's. */
static char snap_target[STORE_PATH_BYTES];
static trace_block snap_block;

void snap_restart_numbers(void)
{
    snap_count = 0;
}

/* Nobody hears of a trigger's failure, so a snap that is cut short says so itself. */
static int write_rings(trace_file *file)
{
    uint64_t *lost = &file->store->preamble.header.lost;
    lanes_replace_lost_rings();
    *lost += tracer.lost;
    file_set_unfinished(file, true);
    int failure = catalog_blocks_write(file);
    for (const lane *lane = lanes_first(); lane; lane = lane->next)
        for (size_t index = 0; index < ring_size(&lane->ring); index++) {
            if (!ring_copy(&lane->ring, index, &snap_block))
                continue;
            failure = failure ? failure : store_append(file->store, &snap_block);
            *lost += failure ? block_record_count(&snap_block) : 0;
        }
    file_set_unfinished(file, false);
    return failure;
}

static int snap_to(const char *target)
{
    static trace_store store;
    trace_file file = {.store = &store};
    trace_writer writer = file_writer(false);
    int failure = store_begin(&store, target, &writer);
    if (!failure && !(failure = file_lock(&file))) {
        failure = write_rings(&file);
        store_unlock(&store);
    }
    store_close(&store);
    return failure;
}

void snap_for_trigger(void)
{
    if (tracer_has_started() && file_expand_path(snap_target, &tracer.snap_path, ++snap_count))
        snap_to(snap_target);
}

jitlamp_status jitlamp_trace_snap(const char *target, jitlamp_error *error)
{
    FORWARD_TO_PRIMARY(jitlamp_trace_snap, target, error);
    static path_pattern pattern;
    if (!target || strlen(target) >= sizeof pattern.text)
        return FAIL(error, JITLAMP_ERROR_INVALID, "the snap's path is NULL or too long");
    if (!output_lock())
        return FAIL(error, JITLAMP_ERROR_BUSY, "this thread is already writing a trace");
    int saved_errno = errno;
    memcpy(pattern.text, target, strlen(target) + 1);
    jitlamp_status status = tracer_has_started()
                                ? JITLAMP_OK
                                : FAIL(error, JITLAMP_ERROR_INVALID, "tracing has not started");
    int failure = status                                       ? 0
                  : file_expand_path(snap_target, &pattern, 0) ? snap_to(snap_target)
                                                               : ENAMETOOLONG;
    if (failure)
        status = store_describe_failure(failure, snap_target, error);
    output_unlock();
    errno = saved_errno;
    return status;
}
