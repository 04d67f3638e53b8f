/* The output file is its own scratch space. Full chunks are logged in it as they come. At the end
 * they are sorted into place behind the log, and that result is moved down over the log. */
#include "runtime/aot/spool.h"

#include "base/write_signals.h"

#include <errno.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

static void transfer(spool *spool, bool writes, void *bytes, size_t count, uint64_t offset)
{
    for (size_t done = 0; done < count && !spool->failure;) {
        char *at = (char *)bytes + done;
        ssize_t moved = writes ? pwrite(spool->descriptor, at, count - done, (off_t)(offset + done))
                               : pread(spool->descriptor, at, count - done, (off_t)(offset + done));
        if (moved > 0)
            done += (size_t)moved;
        else if (moved == 0 || errno != EINTR)
            spool->failure = moved ? errno : EIO;
    }
}

static void resize(spool *spool, uint64_t size)
{
    while (!spool->failure && ftruncate(spool->descriptor, (off_t)size))
        if (errno != EINTR)
            spool->failure = errno;
}

static void log_chunk(spool *spool, unsigned stream)
{
    spool_chunk *chunk = &spool->open[stream];
    chunk->stream = stream;
    sigset_t signals;
    write_signals_hold(&signals);
    transfer(spool, true, chunk, sizeof *chunk, spool->logged);
    write_signals_drop(spool->failure, &signals);
    spool->logged += sizeof *chunk;
    chunk->length = 0;
}

/* Returns where `*count` bytes go, and lowers that to what the open chunk holds. */
static uint8_t *take_spool_room(spool *spool, unsigned stream, size_t *count)
{
    spool_chunk *chunk = &spool->open[stream];
    if (chunk->length == SPOOL_CHUNK_BYTES)
        log_chunk(spool, stream);
    if (*count > SPOOL_CHUNK_BYTES - chunk->length)
        *count = SPOOL_CHUNK_BYTES - chunk->length;
    chunk->length += (uint32_t)*count;
    spool->sizes[stream] += *count;
    return chunk->bytes + chunk->length - *count;
}

void spool_append(spool *spool, unsigned stream, const void *bytes, size_t count)
{
    for (size_t done = 0, part; done < count; done += part) {
        part = count - done;
        uint8_t *room = take_spool_room(spool, stream, &part);
        memcpy(room, (const uint8_t *)bytes + done, part);
    }
}

void spool_fill(spool *spool, unsigned stream, uint8_t byte, size_t count)
{
    for (size_t done = 0, part; done < count; done += part) {
        part = count - done;
        uint8_t *room = take_spool_room(spool, stream, &part);
        memset(room, byte, part);
    }
}

static void sort_chunks(spool *spool, const uint64_t offsets[SPOOL_STREAMS])
{
    uint64_t next[SPOOL_STREAMS];
    for (unsigned stream = 0; stream < SPOOL_STREAMS; stream++) {
        spool_chunk *last = &spool->open[stream];
        next[stream] = spool->logged + offsets[stream];
        transfer(spool, true, last->bytes, last->length,
                 next[stream] + spool->sizes[stream] - last->length);
    }
    spool_chunk *chunk = spool->open;
    for (uint64_t at = 0; at < spool->logged; at += sizeof *chunk) {
        transfer(spool, false, chunk, sizeof *chunk, at);
        if (!spool->failure && chunk->stream >= SPOOL_STREAMS)
            spool->failure = EIO; /* someone else wrote to the file */
        if (spool->failure)
            return;
        transfer(spool, true, chunk->bytes, SPOOL_CHUNK_BYTES, next[chunk->stream]);
        next[chunk->stream] += SPOOL_CHUNK_BYTES;
    }
}

void spool_finish(spool *spool, const uint64_t offsets[SPOOL_STREAMS], uint64_t size,
                  const void *header, size_t header_size)
{
    sigset_t signals;
    write_signals_hold(&signals);
    resize(spool, spool->logged + size);
    sort_chunks(spool, offsets);
    for (uint64_t at = 0; spool->logged && at < size; at += sizeof spool->open) {
        size_t count = size - at < sizeof spool->open ? size - at : sizeof spool->open;
        transfer(spool, false, spool->open, count, spool->logged + at);
        transfer(spool, true, spool->open, count, at);
    }
    resize(spool, size);
    transfer(spool, true, (void *)header, header_size, 0);
    write_signals_drop(spool->failure, &signals);
}
