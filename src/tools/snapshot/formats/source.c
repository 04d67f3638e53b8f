#include "tools/snapshot/formats/source.h"

#include "base/status.h"
#include "tools/system/input.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd_errors.h>

enum {
    MAGIC_BYTES = 4,
    GZIP_WINDOW = 16 + MAX_WBITS,
    LARGEST_ZSTD_WINDOW = 31, /* as `zstd --long=31` writes */
    PROGRESS_STEP = 16 << 20
};

static void report_progress(const source *source, uint64_t done)
{
    if (source->options->progress && source->file_size)
        source->options->progress(source->options->context, done, source->file_size);
}

/* The file's own bytes. Returns 0 at its end. */
static size_t read_file(source *source, uint8_t *bytes, size_t count)
{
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
        report_progress(source, source->file_offset);
    return (size_t)got;
}

static void fail_to_unpack(source *source, bool lacks_memory, const char *cause)
{
    if (lacks_memory)
        (void)FAIL_NO_MEMORY(&source->failure);
    else
        (void)FAIL(&source->failure, JITLAMP_ERROR_BAD_FILE,
                   "%s: its %s data is damaged before byte %" PRIu64 ": %s", source->path,
                   source->gzip ? "gzip" : "zstd", source->file_offset, cause);
}

static void unpack_gzip(source *source, ZSTD_outBuffer *output)
{
    z_stream *stream = source->gzip;
    stream->next_in = source->packed + source->input.pos;
    stream->avail_in = (uInt)(source->input.size - source->input.pos);
    stream->next_out = output->dst;
    stream->avail_out = (uInt)output->size;
    int result = inflate(stream, Z_NO_FLUSH);
    source->input.pos = source->input.size - stream->avail_in;
    output->pos = output->size - stream->avail_out;
    source->is_inside_frame = result != Z_STREAM_END;
    if (result == Z_STREAM_END)
        inflateReset(stream);
    else if (result != Z_OK && result != Z_BUF_ERROR)
        fail_to_unpack(source, result == Z_MEM_ERROR, stream->msg ? stream->msg : "unknown");
}

static void unpack_zstd(source *source, ZSTD_outBuffer *output)
{
    size_t result = ZSTD_decompressStream(source->zstd, output, &source->input);
    source->is_inside_frame = result != 0;
    if (ZSTD_isError(result))
        fail_to_unpack(source, ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation,
                       ZSTD_getErrorName(result));
}

static size_t unpack(source *source, uint8_t *bytes, size_t count)
{
    ZSTD_outBuffer output = {bytes, count, 0};
    for (bool has_input = true; has_input && !output.pos && !source->failure.status;) {
        if (source->input.pos == source->input.size) {
            source->input.size = read_file(source, source->packed, SOURCE_BLOCK);
            source->input.pos = 0;
            has_input = source->input.size;
        }
        /* With no input left, an unfinished frame may still have output to give. */
        if (has_input || source->is_inside_frame)
            (source->gzip ? unpack_gzip : unpack_zstd)(source, &output);
    }
    return output.pos;
}

static size_t read_text(source *source, uint8_t *bytes, size_t count)
{
    size_t done = 0;
    for (size_t got = 1; got && done < count && !source->failure.status; done += got)
        got =
            (source_is_compressed(source) ? unpack : read_file)(source, bytes + done, count - done);
    source->end_offset += done;
    return done;
}

static bool start_unpacking(source *source, const uint8_t *magic)
{
    uint32_t word;
    memcpy(&word, magic, sizeof word);
    if (magic[0] == 0x1f && magic[1] == 0x8b) {
        source->gzip = calloc(1, sizeof *source->gzip);
        if (!source->gzip || inflateInit2(source->gzip, GZIP_WINDOW) != Z_OK)
            return false;
    } else if (word == ZSTD_MAGICNUMBER ||
               (word & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START) {
        source->zstd = ZSTD_createDStream();
        if (!source->zstd)
            return false;
        ZSTD_DCtx_setParameter(source->zstd, ZSTD_d_windowLogMax, LARGEST_ZSTD_WINDOW);
    } else {
        return true;
    }
    source->input.src = source->packed = malloc(SOURCE_BLOCK);
    return source->packed;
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
    uint8_t magic[MAGIC_BYTES] = {0};
    read_text(source, magic, sizeof magic);
    source->window = malloc(SOURCE_BLOCK);
    if (!source->window || !start_unpacking(source, magic))
        return FAIL_NO_MEMORY(&source->failure);
    source_rewind(source);
    return source->failure.status;
}

void source_close(source *source)
{
    report_progress(source, source->file_size);
    if (source->gzip)
        inflateEnd(source->gzip);
    free(source->gzip);
    ZSTD_freeDStream(source->zstd);
    free(source->packed);
    free(source->history.items);
    free(source->window);
    if (source->descriptor >= 0)
        close(source->descriptor);
}

void source_rewind(source *source)
{
    if (source->file_size && lseek(source->descriptor, 0, SEEK_SET))
        (void)file_failure("read", source->path, &source->failure);
    if (source->gzip)
        inflateReset(source->gzip);
    if (source->zstd)
        ZSTD_DCtx_reset(source->zstd, ZSTD_reset_session_only);
    source->at = source->end = source->window;
    source->end_offset = source->file_offset = source->input.pos = source->input.size = 0;
    source->is_inside_frame = false;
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
