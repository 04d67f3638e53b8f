/* A sink that compresses a snapshot into a descriptor. It never seeks, so a pipe will do. */
#ifndef LEAKY_GZIP_SINK_H
#define LEAKY_GZIP_SINK_H

#include <stdbool.h>

#define ZLIB_CONST
#include <zlib.h>

typedef struct gzip_sink {
    z_stream stream;
    int descriptor;
} gzip_sink;

bool gzip_sink_open(gzip_sink *sink, int descriptor);

/* For jitlamp_heap_options, with the gzip_sink as its context. */
int gzip_sink_write(void *context, const void *bytes, size_t count);

void gzip_sink_close(gzip_sink *sink);

#endif
