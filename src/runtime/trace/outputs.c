#include "runtime/trace/outputs.h"

#include "base/status.h"
#include "format/trace_companion.h"
#include "runtime/trace/catalog_blocks.h"
#include "runtime/trace/clock.h"
#include "runtime/trace/shared_rings.h"
#include "runtime/trace/sweep.h"
#include "runtime/trace/tally.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

enum {
    /* Under the default name, later children share their parent's file, which stays bounded. */
    MOST_DEFAULT_FILES = 32,
    RENAME_CHECK_INTERVAL = 1000000, /* nanoseconds */
    MOST_ROTATIONS = 8               /* that other processes can make while this one follows */
};

typedef struct trace_output {
    trace_file file;
    const path_pattern *pattern;
    char *path;
    int (*open)(const trace_writer *writer);
    bool appends;            /* when the file is next opened */
    _Atomic uint64_t untold; /* lost events that the file does not count yet */
    mapped_tally tally;
} trace_output;

static trace_companion companion;
static trace_store stream_store;
static char stream_path[STORE_PATH_BYTES];
static bool is_finished, is_in_child, wants_own_trace;
static _Atomic uint64_t children;

static int open_rings(const trace_writer *writer)
{
    return companion_join(&companion, writer);
}

static int open_stream(const trace_writer *writer)
{
    store_close(&stream_store);
    return store_begin(&stream_store, stream_path, writer);
}

static trace_output rings = {.file = {.store = &companion.rings, .is_companion = true},
                             .pattern = &tracer.rings_path,
                             .path = companion.trace_path,
                             .open = open_rings},
                    stream = {.file.store = &stream_store,
                              .pattern = &tracer.stream_path,
                              .path = stream_path,
                              .open = open_stream};

static bool is_wanted(const trace_output *output)
{
    return *output->pattern->text;
}

static bool name_output(trace_output *output)
{
    output->appends = tracer.options.flags & JITLAMP_TRACE_APPEND;
    return file_expand_path(output->path, output->pattern, 0);
}

static int open_output(trace_output *output)
{
    trace_writer writer = file_writer(output->appends);
    int failure = output->open(&writer);
    output->appends |= !failure;
    if (!failure)
        tally_map(&output->tally, output->file.store);
    return failure;
}

static void close_rings(void)
{
    trace_writer writer = file_writer(true);
    tally_unmap(&rings.tally);
    companion_leave(&companion, &writer);
}

/* A child that cannot make its own, having dropped its privileges, stays in its parent's. */
static void move_to_own_trace(void)
{
    static char path[STORE_PATH_BYTES];
    static trace_store own;
    wants_own_trace = false;
    if (!file_expand_path(path, rings.pattern, 0) || store_open(&own, path, O_CREAT))
        return;
    store_close(&own);
    close_rings();
    name_output(&rings);
}

/* It opens the file if a child has yet to, if the host has closed the descriptor, or if a companion
 * has to be replaced. */
static int lock_output(trace_output *output)
{
    if (output == &rings && wants_own_trace)
        move_to_own_trace();
    uint64_t id = output->file.id;
    int failure = is_wanted(output) ? file_lock(&output->file) : ENOENT;
    bool is_cut = failure == STORE_IS_CUT;
    if (is_cut)
        store_discard(&companion.rings, companion.path);
    if ((is_cut || failure == EBADF) && !(failure = open_output(output)))
        failure = file_lock(&output->file);
    if (output == &rings && id && (is_cut || id != output->file.id))
        tracer.obstacles |= OBSTACLE_RINGS_LOST;
    return failure;
}

/* For a file that cannot be locked, or written even in place. */
static void tally_lost(trace_output *output)
{
    output->untold += tally_add(&output->tally, atomic_exchange(&output->untold, 0));
}

static void unlock_output(trace_output *output)
{
    uint64_t lost = atomic_exchange(&output->untold, 0);
    output->file.store->preamble.header.lost += lost;
    if (store_unlock(output->file.store)) {
        output->untold += lost;
        tally_lost(output);
    }
}

static void forget_output(trace_output *output)
{
    output->untold = output->tally.added = 0;
    output->file.id = 0;
    output->file.is_unfinished = false;
}

static bool is_one_file(void)
{
    return is_wanted(&rings) && is_wanted(&stream) && companion.trace.inode == stream_store.inode &&
           companion.trace.device == stream_store.device;
}

static jitlamp_status open_both(jitlamp_error *error)
{
    int failure = 0;
    if (!name_output(&rings) || !name_output(&stream))
        return store_describe_failure(ENAMETOOLONG, *rings.path ? rings.path : stream.path, error);
    if (is_wanted(&rings) && (failure = open_output(&rings)))
        return store_describe_failure(failure, companion.failed_path, error);
    if (is_wanted(&stream) && (failure = open_output(&stream)))
        return store_describe_failure(failure, stream.path, error);
    return is_one_file()
               ? FAIL(error, JITLAMP_ERROR_INVALID, "the rings and the stream need a file each")
               : JITLAMP_OK;
}

jitlamp_status outputs_open(jitlamp_error *error)
{
    forget_output(&rings);
    forget_output(&stream);
    is_finished = is_in_child = wants_own_trace = false;
    children = 0;
    jitlamp_status status = open_both(error);
    trace_writer writer = file_writer(true);
    if (status)
        outputs_close();
    else if (rings.pattern->has_process_id)
        sweep_directory(rings.path, rings.pattern->is_default, &writer);
    return status;
}

void outputs_close(void)
{
    shared_rings_close();
    close_rings();
    tally_unmap(&stream.tally);
    store_close(&stream_store);
}

void outputs_prepare_fork(void)
{
    children++;
    store_note_fork();
}

void outputs_enter_child(void)
{
    shared_rings_close();
    is_in_child = true;
    forget_output(&rings);
    forget_output(&stream);
    wants_own_trace = rings.pattern->has_process_id &&
                      (!rings.pattern->is_default || children <= MOST_DEFAULT_FILES);
    if (stream.pattern->has_process_id) {
        store_close(&stream_store);
        name_output(&stream);
    }
}

bool outputs_write_catalog(void)
{
    if (tracer.is_for_request)
        return !shared_rings_write_catalog();
    if (lock_output(&rings))
        return !is_wanted(&rings);
    int failure = catalog_blocks_write(&rings.file);
    unlock_output(&rings);
    return !failure;
}

void outputs_check_rings(void)
{
    if (rings.file.id && !lock_output(&rings))
        unlock_output(&rings);
}

void outputs_count_lost_ring(uint64_t records, uint64_t streamed)
{
    tracer.lost += records;
    rings.untold += records;
    stream.untold += records > streamed ? records - streamed : 0;
}

trace_block *outputs_map_blocks(size_t *count)
{
    if (tracer.is_for_request)
        return shared_rings_map_blocks(*count);
    if (!stream.file.is_unfinished && !is_finished && !lock_output(&stream)) {
        file_set_unfinished(&stream.file, true);
        unlock_output(&stream);
    }
    if (lock_output(&rings))
        return is_wanted(&rings) ? NULL : file_map_blocks(NULL, count);
    trace_block *blocks =
        catalog_blocks_write(&rings.file) ? NULL : file_map_blocks(&rings.file, count);
    unlock_output(&rings);
    return blocks;
}

/* So is one that another process has rotated, which is how this one comes to follow. */
static bool stream_is_full(void)
{
    uint64_t written = stream_store.preamble.header.written;
    return tracer.options.stream_bytes && written > TRACE_BLOCK_BYTES &&
           written + TRACE_BLOCK_BYTES > tracer.options.stream_bytes;
}

/* A busy stream does not look at its name for every block. */
static bool stream_is_superseded(void)
{
    static uint64_t last_look;
    uint64_t now = clock_monotonic();
    if (!stream_store.is_deleted && now - last_look < RENAME_CHECK_INTERVAL)
        return false;
    last_look = now;
    return store_is_superseded(&stream_store, stream_path);
}

/* Whether a full stream can go on in another file. A host that has dropped its privileges may not
 * rename this one, and one that has changed its root no longer finds the directory. */
static bool make_way_for_stream(void)
{
    static trace_store next;
    if (store_is_at(&stream_store, stream_path))
        return store_rotate(stream_path, tracer.options.stream_files);
    if (store_is_superseded(&stream_store, stream_path))
        return true;
    int failure = store_open(&next, stream_path, O_CREAT);
    store_close(&next);
    return failure != ENOENT && failure != EACCES;
}

static int lock_stream_with_room(void)
{
    int failure = lock_output(&stream);
    for (int try = 0; try < MOST_ROTATIONS && !failure; try++) {
        bool is_full = stream_is_full();
        if (!is_full && !stream_is_superseded())
            break;
        bool moves = !is_full || make_way_for_stream();
        file_set_unfinished(&stream.file, false);
        if (!moves) {
            trace_writer writer = file_writer(true);
            store_restart(&stream_store, &writer);
        }
        store_unlock(&stream_store);
        if (moves)
            store_close(&stream_store);
        failure = lock_output(&stream);
    }
    return failure;
}

void outputs_stream(const trace_block *block, uint64_t *streamed)
{
    uint64_t end = block->header.before + block_record_count(block);
    uint64_t start = *streamed > block->header.before ? *streamed : block->header.before;
    if (!is_wanted(&stream) || start >= end)
        return;
    *streamed = end;
    bool is_locked = !lock_stream_with_room();
    if (is_locked)
        file_set_unfinished(&stream.file, !is_finished);
    if (!is_locked || catalog_blocks_write(&stream.file) || store_append(&stream_store, block)) {
        tracer.lost += end - start;
        stream.untold += end - start;
    }
    (is_locked ? unlock_output : tally_lost)(&stream);
}

/* A child that has traced nothing leaves the files alone. */
static void flush_output(trace_output *output)
{
    bool has_part = !is_in_child || output->file.id || output->untold;
    if (!has_part || lock_output(output))
        return;
    catalog_blocks_write(&output->file); /* for its notes */
    file_set_unfinished(&output->file, output->file.is_unfinished && !is_finished);
    unlock_output(output);
}

void outputs_flush(void)
{
    if (!tracer_has_started())
        return;
    flush_output(&rings);
    flush_output(&stream);
}

void outputs_finish(void)
{
    is_finished = true;
    outputs_flush();
}

static void tell_lost(trace_output *output)
{
    if (output->untold)
        (file_lock(&output->file) ? tally_lost : unlock_output)(output);
}

void outputs_count_lost(void)
{
    tracer.lost++;
    rings.untold++;
    stream.untold++;
    if (output_lock()) {
        shared_rings_tell_lost();
        tell_lost(&rings);
        tell_lost(&stream);
        output_unlock();
    }
}
