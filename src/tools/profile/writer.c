#include "tools/profile/writer.h"

#include "base/status.h"

enum {
    CHUNK_BYTES = 64 << 10,
    GZIP_WINDOW_BITS = MAX_WBITS + 16, /* zlib's way to ask for gzip's header */
    MEMORY_LEVEL = 8
};

bool writer_check(writer *writer, bool has_memory)
{
    if (!has_memory && !writer->status)
        writer->status = FAIL_NO_MEMORY(writer->error);
    return !writer->status;
}

jitlamp_status writer_start(writer *writer, const char *path, bool is_gzip, jitlamp_error *error)
{
    *writer = (struct writer){.is_gzip = is_gzip, .error = error};
    jitlamp_status status = output_create(&writer->file, path, error);
    if (!status && is_gzip)
        writer_check(writer,
                     deflateInit2(&writer->deflater, Z_DEFAULT_COMPRESSION, Z_DEFLATED,
                                  GZIP_WINDOW_BITS, MEMORY_LEVEL, Z_DEFAULT_STRATEGY) == Z_OK);
    return status;
}

static void write_bytes(writer *writer, const void *bytes, size_t count)
{
    if (!writer->status)
        writer->status = output_write(&writer->file, writer->size, bytes, count, writer->error);
    writer->size += count;
}

static void write_deflated(writer *writer, bool is_last)
{
    uint8_t chunk[CHUNK_BYTES];
    z_stream *deflater = &writer->deflater;
    deflater->next_in = (uint8_t *)writer->pending.items;
    deflater->avail_in = (uInt)writer->pending.count;
    do {
        deflater->next_out = chunk;
        deflater->avail_out = sizeof chunk;
        deflate(deflater, is_last ? Z_FINISH : Z_NO_FLUSH);
        write_bytes(writer, chunk, sizeof chunk - deflater->avail_out);
    } while (!deflater->avail_out);
}

static void flush(writer *writer, bool is_last)
{
    if (writer->is_gzip)
        write_deflated(writer, is_last);
    else
        write_bytes(writer, writer->pending.items, writer->pending.count);
    writer->pending.count = 0;
}

void writer_put(writer *writer, const char *bytes, size_t count)
{
    if (!writer->status && writer_check(writer, text_append(&writer->pending, bytes, count)) &&
        writer->pending.count >= CHUNK_BYTES)
        flush(writer, false);
}

jitlamp_status writer_finish(writer *writer)
{
    if (!writer->status)
        flush(writer, true);
    if (!writer->status)
        writer->status = output_commit(&writer->file, writer->error);
    if (writer->is_gzip)
        deflateEnd(&writer->deflater);
    output_close(&writer->file);
    free(writer->pending.items);
    return writer->status;
}
