/* A large run of bytes in the cache, such as an inflated section, of which a run may need little.
 *
 * The file is mapped, and has a checksum for each block. A block is checked when it is first
 * needed, so damage is never trusted and the cost follows what is read. The file is written in the
 * background, and a run that is killed leaves a draft from which the next one goes on. */
#ifndef JITLAMP_TOOLS_SYSTEM_CACHED_BYTES_H
#define JITLAMP_TOOLS_SYSTEM_CACHED_BYTES_H

#include "tools/system/input.h"

#include <stdatomic.h>

enum {
    CACHED_BLOCK = 16 << 10
};

/* Where the bytes were made from. It is the start of the file, and an entry with another is stale.
 */
typedef struct cached_origin {
    char magic[16]; /* with a version */
    file_stamp file;
    uint64_t offset;
    uint64_t size; /* of the cached bytes */
} cached_origin;

typedef struct cached_bytes {
    input input;
    const uint8_t *data;
    cached_origin origin;
    atomic_bool *is_checked; /* for each block */
} cached_bytes;

/* False if the entry is absent or stale. The size must be one that gets the file mapped. */
bool cached_bytes_open(cached_bytes *bytes, const char *path, const cached_origin *origin);
void cached_bytes_close(cached_bytes *bytes); /* takes all zeros */

/* Whether the blocks that hold a range are sound. What lies past the end is. Thread-safe. */
bool cached_bytes_check(const cached_bytes *bytes, uint64_t offset, uint64_t size);

/* Puts the right bytes into each damaged block, in this process's memory alone. */
bool cached_bytes_repair(const cached_bytes *bytes, const uint8_t *right);

typedef struct cache_writer cache_writer;

/* Begins to store `data`, which must last until cache_writer_finish. No failure is reported, since
 * it costs only speed. NULL if there is nothing to finish. */
cache_writer *cache_writer_start(const char *path, const cached_origin *origin,
                                 const uint8_t *data);
void cache_writer_finish(cache_writer *writer); /* takes NULL */

#endif
