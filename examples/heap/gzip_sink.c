#include "gzip_sink.h"

#include <errno.h>
#include <unistd.h>

enum {
    WITH_GZIP_HEADER = 16,
    MEMORY_LEVEL = 8 /* zlib's default */
};

bool gzip_sink_open(gzip_sink *sink, int descriptor)
{
    *sink = (gzip_sink){.descriptor = descriptor};
    return deflateInit2(&sink->stream, Z_BEST_SPEED, Z_DEFLATED, MAX_WBITS + WITH_GZIP_HEADER,
                        MEMORY_LEVEL, Z_DEFAULT_STRATEGY) == Z_OK;
}

static int write_all(int descriptor, const Bytef *bytes, const Bytef *end)
{
    while (bytes < end) {
        ssize_t written = write(descriptor, bytes, (size_t)(end - bytes));
        if (written < 0 && errno != EINTR)
            return errno;
        bytes += written < 0 ? 0 : written;
    }
    return 0;
}

/* The stream is finished here, at the count of 0, because this may be a child that is about to end.
 * A snapshot that fails never gets that call, so gzip too finds it cut short. */
int gzip_sink_write(void *context, const void *bytes, size_t count)
{
    gzip_sink *sink = context;
    z_stream *stream = &sink->stream;
    stream->next_in = bytes;
    stream->avail_in = (uInt)count;
    int failure;
    do {
        Bytef packed[1 << 15];
        stream->next_out = packed;
        stream->avail_out = sizeof packed;
        if (deflate(stream, count ? Z_NO_FLUSH : Z_FINISH) == Z_STREAM_ERROR)
            failure = EIO;
        else
            failure = write_all(sink->descriptor, packed, stream->next_out);
        stream->next_out = NULL;
    } while (!failure && stream->avail_out == 0);
    return failure;
}

void gzip_sink_close(gzip_sink *sink)
{
    deflateEnd(&sink->stream);
}
