#include "runtime/trace/outputs.h"

#include "base/status.h"
#include "runtime/trace/catalog_blocks.h"

#include <errno.h>
#include <string.h>

typedef struct trace_output {
    trace_file file;
    const path_pattern *pattern;
    bool may_replace;        /* if it has to be opened again */
    _Atomic uint64_t untold; /* lost events that the file does not count yet */
} trace_output;

static trace_output rings = {.pattern = &tracer.rings_path},
                    stream = {.pattern = &tracer.stream_path};
static bool is_finished;

/* Here and not on the stack, which may be a signal handler's. */
static char path[FILE_PATH_BYTES];

static bool is_wanted(const trace_output *output)
{
    return *output->pattern->text;
}

static int ensure_open(trace_output *output)
{
    if (file_is_open(&output->file))
        return 0;
    file_close(&output->file);
    int failure = file_expand_path(path, output->pattern, 0)
                      ? file_open(&output->file, path, output->may_replace)
                      : ENAMETOOLONG;
    output->may_replace &= failure != 0;
    return failure;
}

static void tell_lost(trace_output *output)
{
    if (output->untold && file_is_open(&output->file))
        __atomic_fetch_add(&output->file.header->lost, atomic_exchange(&output->untold, 0),
                           __ATOMIC_RELAXED);
}

jitlamp_status outputs_open(jitlamp_error *error)
{
    rings.may_replace = stream.may_replace = !(tracer.options.flags & JITLAMP_TRACE_APPEND);
    rings.untold = stream.untold = 0;
    is_finished = false;
    int failure = is_wanted(&rings) ? ensure_open(&rings) : 0;
    failure = failure || !is_wanted(&stream) ? failure : ensure_open(&stream);
    bool is_one_file = rings.file.header && stream.file.header &&
                       rings.file.inode == stream.file.inode &&
                       rings.file.device == stream.file.device;
    if (!failure && !is_one_file)
        return JITLAMP_OK;
    outputs_close();
    return failure
               ? file_describe_failure(failure, path, error)
               : FAIL(error, JITLAMP_ERROR_INVALID, "the rings and the stream need a file each");
}

void outputs_close(void)
{
    file_close(&rings.file);
    file_close(&stream.file);
}

static void enter_child(trace_output *output, bool is_torn)
{
    output->untold = 0;
    if (is_torn)
        output->file = (trace_file){0};
    output->file.catalog_block = NULL;
    output->file.is_unfinished = false;
    if (strstr(output->pattern->text, "%p")) {
        file_close(&output->file);
        output->may_replace = !(tracer.options.flags & JITLAMP_TRACE_APPEND);
    }
}

void outputs_enter_child(bool is_torn)
{
    enter_child(&rings, is_torn);
    enter_child(&stream, is_torn);
}

bool outputs_write_catalog(void)
{
    return !is_wanted(&rings) || (!ensure_open(&rings) && !catalog_blocks_write(&rings.file));
}

trace_block *outputs_map_blocks(size_t count)
{
    if (is_wanted(&stream) && !ensure_open(&stream))
        file_set_unfinished(&stream.file, !is_finished);
    return outputs_write_catalog() ? file_map_blocks(is_wanted(&rings) ? &rings.file : NULL, count)
                                   : NULL;
}

/* So is one that another process has rotated, which is how this one comes to follow. */
static bool stream_is_full(void)
{
    uint64_t end = __atomic_load_n(&stream.file.header->end, __ATOMIC_RELAXED);
    return tracer.options.stream_bytes && end > TRACE_BLOCK_BYTES &&
           end + TRACE_BLOCK_BYTES > tracer.options.stream_bytes;
}

void outputs_stream(const trace_block *block, uint64_t *streamed)
{
    uint64_t end = block->header.before + block_record_count(block);
    uint64_t start = *streamed > block->header.before ? *streamed : block->header.before;
    if (!is_wanted(&stream) || start >= end)
        return;
    *streamed = end;
    int failure = ensure_open(&stream);
    for (int try = 0; try < 2 && !failure && stream_is_full(); try++) {
        file_retire(&stream.file, stream.pattern, tracer.options.stream_files);
        file_close(&stream.file);
        failure = ensure_open(&stream);
    }
    if (!failure)
        file_set_unfinished(&stream.file, !is_finished);
    failure = failure ? failure : catalog_blocks_write(&stream.file);
    failure = failure ? failure : file_write_block(&stream.file, block, &(uint64_t){0});
    uint64_t lost = failure ? end - start : 0;
    tracer.lost += lost;
    stream.untold += lost;
    tell_lost(&stream);
}

void outputs_flush(void)
{
    if (!tracer_has_started())
        return;
    if (file_is_open(&stream.file))
        catalog_blocks_write(&stream.file); /* for its notes */
    tell_lost(&rings);
    tell_lost(&stream);
}

void outputs_finish(void)
{
    is_finished = true;
    outputs_flush();
    if (file_is_open(&stream.file))
        file_set_unfinished(&stream.file, false);
}

void outputs_count_lost(void)
{
    tracer.lost++;
    rings.untold++;
    stream.untold++;
    if (output_lock()) {
        tell_lost(&rings);
        tell_lost(&stream);
        output_unlock();
    }
}
