#include "tools/system/decompress.h"

#include "base/status.h"
#include "tools/system/libarchive.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

enum {
    BLOCK = 128 << 10,
    GZIP_WINDOW = 16 + MAX_WBITS,
    LARGEST_ZSTD_WINDOW = 31 /* as `zstd --long=31` writes */
};

struct decompressor {
    compression compression;
    byte_stream packed;
    const char *name;
    jitlamp_error *failure;
    uint64_t packed_offset;
    bool has_read_all;
    bool is_inside_frame;
    ZSTD_inBuffer input; /* the bytes of `block` */

    z_stream gzip;
    ZSTD_DStream *zstd;
    libarchive library;
    struct archive *archive;
    bool is_archive_over;
    uint8_t block[BLOCK];
};

static bool has_at(const uint8_t *start, size_t size, size_t offset, const char *magic)
{
    return size >= offset + strlen(magic) && !memcmp(start + offset, magic, strlen(magic));
}

compression compression_of(const uint8_t *start, size_t size)
{
    bool is_skippable_frame = has_at(start, size, 1, "\x2a\x4d\x18") && start[0] >> 4 == 5;
    if (has_at(start, size, 0, "\x1f\x8b"))
        return COMPRESSION_GZIP;
    if (has_at(start, size, 0, "\x28\xb5\x2f\xfd") || is_skippable_frame)
        return COMPRESSION_ZSTD;
    if (has_at(start, size, 0, "\3757zXZ"))
        return COMPRESSION_XZ;
    if (has_at(start, size, 0, "\x04\x22\x4d\x18") || has_at(start, size, 0, "\x02\x21\x4c\x18"))
        return COMPRESSION_LZ4;
    return has_at(start, size, 0, "BZh") && has_at(start, size, 4, "1AY&SY") ? COMPRESSION_BZIP2
                                                                             : COMPRESSION_NONE;
}

static void fail(decompressor *self, bool lacks_memory, const char *cause)
{
    static const char *const names[] = {[COMPRESSION_GZIP] = "gzip",
                                        [COMPRESSION_ZSTD] = "zstd",
                                        [COMPRESSION_XZ] = "xz",
                                        [COMPRESSION_LZ4] = "lz4",
                                        [COMPRESSION_BZIP2] = "bzip2"};
    if (self->failure->status)
        return;
    if (lacks_memory)
        (void)FAIL_NO_MEMORY(self->failure);
    else
        (void)FAIL(self->failure, JITLAMP_ERROR_BAD_FILE,
                   "%s: its %s data is damaged before byte %" PRIu64 ": %s", self->name,
                   names[self->compression], self->packed_offset, cause ? cause : "unknown");
}

static void refill(decompressor *self)
{
    size_t count = self->packed.read(self->packed.context, self->block, BLOCK);
    self->input = (ZSTD_inBuffer){self->block, count, 0};
    self->packed_offset += count;
    self->has_read_all = !count;
}

static void step_gzip(decompressor *self, ZSTD_outBuffer *output)
{
    z_stream *stream = &self->gzip;
    stream->next_in = self->block + self->input.pos;
    stream->avail_in = (uInt)(self->input.size - self->input.pos);
    stream->next_out = output->dst;
    stream->avail_out = (uInt)output->size;
    int result = inflate(stream, Z_NO_FLUSH);
    self->input.pos = self->input.size - stream->avail_in;
    output->pos = output->size - stream->avail_out;
    self->is_inside_frame = result != Z_STREAM_END;
    if (result == Z_STREAM_END)
        inflateReset(stream);
    else if (result != Z_OK && result != Z_BUF_ERROR)
        fail(self, result == Z_MEM_ERROR, stream->msg);
}

static void step_zstd(decompressor *self, ZSTD_outBuffer *output)
{
    size_t result = ZSTD_decompressStream(self->zstd, output, &self->input);
    self->is_inside_frame = result != 0;
    if (ZSTD_isError(result))
        fail(self, ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation,
             ZSTD_getErrorName(result));
}

static la_ssize_t feed_archive(struct archive *archive, void *context, const void **bytes)
{
    (void)archive;
    decompressor *self = context;
    refill(self);
    *bytes = self->block;
    return (la_ssize_t)self->input.size;
}

/* libarchive has no code for a cut. It is one if the failure came when there was no more to read.
 */
static void end_archive(decompressor *self, la_ssize_t result)
{
    self->is_archive_over = true;
    if (result >= 0)
        return;
    self->is_inside_frame = self->has_read_all;
    if (!self->has_read_all)
        fail(self, false, self->library.error_string(self->archive));
}

static size_t read_archive(decompressor *self, uint8_t *bytes, size_t count)
{
    if (self->is_archive_over)
        return 0;
    /* A read that fails loses what it had gathered, so none is longer than a block. */
    la_ssize_t got = self->library.read_data(self->archive, bytes, count < BLOCK ? count : BLOCK);
    if (got <= 0)
        end_archive(self, got);
    return got > 0 ? (size_t)got : 0;
}

/* Only the one filter is allowed, since some of libarchive's others would run a program. */
static bool open_archive(decompressor *self)
{
    const char *fault = libarchive_load(&self->library);
    if (fault)
        return !FAIL(self->failure, JITLAMP_ERROR_NOT_FOUND,
                     "to unpack %s, install libarchive13: %s", self->name, fault);
    struct archive *archive = self->archive = self->library.read_new();
    if (!archive)
        return false;
    if (self->compression == COMPRESSION_XZ)
        self->library.read_support_filter_xz(archive);
    else if (self->compression == COMPRESSION_LZ4)
        self->library.read_support_filter_lz4(archive);
    else
        self->library.read_support_filter_bzip2(archive);
    self->library.read_support_format_raw(archive);
    self->library.read_support_format_empty(archive);
    struct archive_entry *entry;
    int result = self->library.read_open(archive, self, NULL, feed_archive, NULL);
    result = result ? result : self->library.read_next_header(archive, &entry);
    if (result)
        end_archive(self, result);
    return true;
}

static bool open_codec(decompressor *self)
{
    if (self->compression == COMPRESSION_GZIP)
        return inflateInit2(&self->gzip, GZIP_WINDOW) == Z_OK;
    if (self->compression != COMPRESSION_ZSTD)
        return open_archive(self);
    self->zstd = ZSTD_createDStream();
    if (self->zstd)
        ZSTD_DCtx_setParameter(self->zstd, ZSTD_d_windowLogMax, LARGEST_ZSTD_WINDOW);
    return self->zstd;
}

decompressor *decompressor_create(compression compression, byte_stream packed, const char *name,
                                  jitlamp_error *failure)
{
    decompressor *self = calloc(1, sizeof *self);
    if (!self) {
        (void)FAIL_NO_MEMORY(failure);
        return NULL;
    }
    self->compression = compression;
    self->packed = packed;
    self->name = name;
    self->failure = failure;
    if (open_codec(self))
        return self;
    fail(self, true, NULL);
    decompressor_destroy(self);
    return NULL;
}

void decompressor_destroy(decompressor *self)
{
    if (!self)
        return;
    if (self->compression == COMPRESSION_GZIP)
        inflateEnd(&self->gzip);
    ZSTD_freeDStream(self->zstd);
    if (self->archive)
        self->library.read_free(self->archive);
    free(self);
}

size_t decompressor_read(void *context, uint8_t *bytes, size_t count)
{
    decompressor *self = context;
    if (self->archive)
        return self->failure->status ? 0 : read_archive(self, bytes, count);
    ZSTD_outBuffer output = {bytes, count < UINT_MAX ? count : UINT_MAX, 0};
    while (!output.pos && !self->failure->status) {
        if (self->input.pos == self->input.size)
            refill(self);
        /* With no input left, an unfinished frame may still have output to give. */
        if (!self->has_read_all || self->is_inside_frame)
            (self->zstd ? step_zstd : step_gzip)(self, &output);
        if (self->has_read_all)
            break;
    }
    return output.pos;
}

bool decompressor_is_cut_short(const decompressor *self)
{
    return self && self->is_inside_frame;
}
