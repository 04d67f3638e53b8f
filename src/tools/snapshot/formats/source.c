#include "tools/snapshot/formats/source.h"

#include "base/status.h"
#include "tools/system/unpack.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    PROGRESS_STEP = 16 << 20
};

void source_report_progress(const source *source, uint64_t done)
{
    if (source->options->progress && source->file_size)
        source->options->progress(source->options->context, done, source->file_size);
}

/* The file's own bytes. Returns 0 at its end. */
static size_t read_file(void *context, uint8_t *bytes, size_t count)
{
    source *source = context;
    uint64_t offset = source->file_offset;
    if (offset < source->history.count) {
        count = count < source->history.count - offset ? count : source->history.count - offset;
        memcpy(bytes, source->history.items + offset, count);
        source->file_offset += count;
        return count;
    }
    ssize_t got = TEMP_FAILURE_RETRY(read(source->descriptor, bytes, count));
    if (got < 0) {
        (void)file_failure("read", source->path, &source->failure);
        return 0;
    }
    if (source->may_rewind && !source->file_size &&
        !text_append(&source->history, (const char *)bytes, (size_t)got))
        (void)FAIL_NO_MEMORY(&source->failure);
    source->file_offset += (size_t)got;
    if (offset / PROGRESS_STEP != source->file_offset / PROGRESS_STEP &&
        source->file_offset < source->file_size)
        source_report_progress(source, source->file_offset);
    return (size_t)got;
}

static size_t read_text(source *source, uint8_t *bytes, size_t count)
{
    size_t done = 0;
    for (size_t got = 1; got && done < count && !source->failure.status; done += got)
        got = source->decompressor
                  ? decompressor_read(source->decompressor, bytes + done, count - done)
                  : read_file(source, bytes + done, count - done);
    source->end_offset += done;
    return done;
}

jitlamp_status source_open(source *source, const char *path,
                           const jitlamp_snapshot_options *options)
{
    *source = (struct source){.path = path, .options = options, .may_rewind = true};
    source->descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    struct stat status;
    if (source->descriptor < 0 || fstat(source->descriptor, &status))
        return file_failure("open", path, &source->failure);
    if (S_ISDIR(status.st_mode))
        return file_require_regular(path, status.st_mode, &source->failure);
    source->file_size = S_ISREG(status.st_mode) ? (uint64_t)status.st_size : 0;
    uint8_t magic[COMPRESSION_MAGIC_BYTES];
    source->compression = compression_of(magic, read_text(source, magic, sizeof magic));
    if (!(source->window = malloc(SOURCE_BLOCK)))
        return FAIL_NO_MEMORY(&source->failure);
    source_rewind(source);
    return source->failure.status;
}

void source_close(source *source)
{
    source_report_progress(source, source->file_size);
    decompressor_destroy(source->decompressor);
    free(source->history.items);
    free(source->window);
    if (source->descriptor >= 0)
        close(source->descriptor);
}

void source_rewind(source *source)
{
    if (source->file_size && lseek(source->descriptor, 0, SEEK_SET))
        (void)file_failure("read", source->path, &source->failure);
    source->at = source->end = source->window;
    source->end_offset = source->file_offset = 0;
    decompressor_destroy(source->decompressor);
    source->decompressor =
        source->compression
            ? decompressor_create(source->compression, (byte_stream){read_file, source},
                                  source->path, &source->failure)
            : NULL;
}

size_t source_read(source *source, uint8_t *bytes, size_t count)
{
    size_t at_hand = (size_t)(source->end - source->at);
    at_hand = at_hand < count ? at_hand : count;
    memcpy(bytes, source->at, at_hand);
    source->at += at_hand;
    return at_hand + read_text(source, bytes + at_hand, count - at_hand);
}

void source_unread(source *source, const uint8_t *bytes, size_t count)
{
    source->at = memcpy(source->window, bytes, count);
    source->end = source->at + count;
}

bool source_refill(source *source)
{
    source->at = source->window;
    source->end = source->at + read_text(source, source->window, SOURCE_BLOCK);
    return source->at < source->end;
}

static size_t read_stream(void *context, uint8_t *bytes, size_t count)
{
    return source_read(context, bytes, count);
}

jitlamp_status source_map(source *source, input *input, jitlamp_error *error)
{
    source->may_rewind = false;
    if (source_is_plain_file(source))
        return input_from_descriptor(input, source->descriptor, source->path, error);
    jitlamp_status status =
        input_from_stream(input, (byte_stream){read_stream, source}, source->path, "", error);
    if (status || !source->failure.status)
        return status;
    input_close(input);
    return source_fail(source, error);
}

jitlamp_status source_fail(const source *source, jitlamp_error *error)
{
    return FAIL(error, source->failure.status, "%s", source->failure.message);
}
