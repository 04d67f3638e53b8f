/* Decompresses a stream of bytes, in whichever format its first bytes show.
 *
 * gzip and zstd go straight to zlib and libzstd, because libarchive does not check gzip's checksum,
 * and refuses zstd's long windows. xz, lz4 and bzip2 go to libarchive. */
#ifndef JITLAMP_TOOLS_SYSTEM_DECOMPRESS_H
#define JITLAMP_TOOLS_SYSTEM_DECOMPRESS_H

#include <jitlamp/base.h>

enum {
    COMPRESSION_MAGIC_BYTES = 10
};

typedef enum compression {
    COMPRESSION_NONE,
    COMPRESSION_GZIP,
    COMPRESSION_ZSTD,
    COMPRESSION_XZ,
    COMPRESSION_LZ4,
    COMPRESSION_BZIP2
} compression;

compression compression_of(const uint8_t *start, size_t size);

/* `read` gives at most `count` bytes, and 0 at the end or after a failure. */
typedef struct byte_stream {
    size_t (*read)(void *context, uint8_t *bytes, size_t count);
    void *context;
} byte_stream;

typedef struct decompressor decompressor;

/* `packed` begins at its first byte. A failure, now or later, goes in `*failure`, where it sticks
 * and ends the stream. That and `name` must outlive the decompressor. NULL after a failure. */
decompressor *decompressor_create(compression compression, byte_stream packed, const char *name,
                                  jitlamp_error *failure);
void decompressor_destroy(decompressor *decompressor); /* takes NULL */

/* As a byte_stream's `read`. */
size_t decompressor_read(void *decompressor, uint8_t *bytes, size_t count);
/* Once a read has given 0: whether the data stopped in the middle of a frame. Takes NULL. */
bool decompressor_is_cut_short(const decompressor *decompressor);

#endif
