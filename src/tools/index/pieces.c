#include "tools/index/pieces.h"

#include "base/status.h"

#include <string.h>

static const uint64_t most_bytes = (uint64_t)UINT32_MAX * REFERENCE_BYTES;

jitlamp_status pieces_reserve(pieces *pieces, index_piece *reserved, size_t count,
                              jitlamp_error *error)
{
    for (size_t at = 0; at < count; at++) {
        size_t bytes = (reserved[at].size + BLOCK_BYTES - 1) / BLOCK_BYTES * BLOCK_BYTES;
        reserved[at].offset = pieces->checksums.count * BLOCK_BYTES;
        if (reserved[at].offset + bytes > most_bytes)
            return FAIL(error, JITLAMP_ERROR_LIMIT, "the index would be past the limit of 32 GiB");
        if (!VECTOR_RESERVE(&pieces->checksums, bytes / BLOCK_BYTES))
            return FAIL_NO_MEMORY(error);
        pieces->checksums.count += bytes / BLOCK_BYTES;
    }
    return JITLAMP_OK;
}

static jitlamp_status write_blocks(const pieces *pieces, uint64_t offset, const char *bytes,
                                   size_t size, jitlamp_error *error)
{
    for (size_t done = 0; done < size; done += BLOCK_BYTES) {
        uint64_t number = (offset + done) / BLOCK_BYTES;
        pieces->checksums.items[number] = block_checksum(bytes + done, number);
    }
    return output_write(pieces->output, offset, bytes, size, error);
}

jitlamp_status pieces_write(const pieces *pieces, index_piece piece, const void *bytes,
                            jitlamp_error *error)
{
    size_t rest = piece.size % BLOCK_BYTES, most = piece.size - rest;
    jitlamp_status status = write_blocks(pieces, piece.offset, bytes, most, error);
    if (status || !rest)
        return status;
    char last[BLOCK_BYTES] = {0};
    memcpy(last, (const char *)bytes + most, rest);
    return write_blocks(pieces, piece.offset + most, last, sizeof last, error);
}

jitlamp_status pieces_finish(const pieces *pieces, jitlamp_error *error)
{
    size_t count = pieces->checksums.count;
    return output_write(pieces->output, count * BLOCK_BYTES, pieces->checksums.items,
                        count * sizeof *pieces->checksums.items, error);
}
