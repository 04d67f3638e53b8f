/* Many streams of bytes that grow side by side and end up one after another, in fixed memory. */
#ifndef JITLAMP_AOT_SPOOL_H
#define JITLAMP_AOT_SPOOL_H

#include "base/internal.h"

#include <stddef.h>
#include <stdint.h>

enum {
    SPOOL_STREAMS = 20,
    SPOOL_CHUNK_BYTES = 16384 - 8
};

typedef struct spool_chunk {
    uint32_t stream;
    uint32_t length;
    uint8_t bytes[SPOOL_CHUNK_BYTES];
} spool_chunk;

/* Set `descriptor`, and leave the rest zero. It never allocates, and a failure sticks. */
typedef struct spool {
    int descriptor;
    int failure; /* an errno */
    uint64_t logged;
    uint64_t sizes[SPOOL_STREAMS];
    spool_chunk open[SPOOL_STREAMS];
} spool;

void spool_append(spool *spool, unsigned stream, const void *bytes, size_t count)
    INTERNAL(spool_append);
void spool_fill(spool *spool, unsigned stream, uint8_t byte, size_t count) INTERNAL(spool_fill);

/* Makes the file `size` bytes long, with each stream at its offset and zeros between. The header is
 * written last, at offset 0. */
void spool_finish(spool *spool, const uint64_t offsets[SPOOL_STREAMS], uint64_t size,
                  const void *header, size_t header_size) INTERNAL(spool_finish);

#endif
