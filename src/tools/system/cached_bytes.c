/* The file holds the origin, the checksums, zeros up to a multiple of ALIGNMENT, and the bytes. */
#include "tools/system/cached_bytes.h"

#include "tools/system/cache.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>
#include <xxhash.h>

enum {
    ALIGNMENT = 64 << 10,
    STEP = 2 << 20, /* the background thread can be stopped after each */
    LOWEST_PRIORITY = 19
};

static size_t block_count(const cached_origin *origin)
{
    return (origin->size + CACHED_BLOCK - 1) / CACHED_BLOCK;
}

static size_t header_size(const cached_origin *origin)
{
    return (sizeof *origin + block_count(origin) * sizeof(uint64_t) + ALIGNMENT - 1) & -ALIGNMENT;
}

static size_t block_size(const cached_origin *origin, size_t block)
{
    uint64_t left = origin->size - block * CACHED_BLOCK;
    return left < CACHED_BLOCK ? left : CACHED_BLOCK;
}

/* It covers the origin and the position, so that no other entry's block can pass for this one. */
static uint64_t checksum_of(const cached_origin *origin, const uint8_t *data, size_t block)
{
    return XXH3_64bits(data + block * CACHED_BLOCK, block_size(origin, block)) ^
           XXH3_64bits_withSeed(origin, sizeof *origin, block);
}

bool cached_bytes_open(cached_bytes *bytes, const char *path, const cached_origin *origin)
{
    *bytes = (cached_bytes){.origin = *origin};
    if (cache_open(&bytes->input, path, NULL))
        return false;
    if (bytes->input.mapped && bytes->input.size == header_size(origin) + origin->size &&
        !memcmp(bytes->input.data, origin, sizeof *origin))
        bytes->is_checked = calloc(block_count(origin), sizeof *bytes->is_checked);
    if (!bytes->is_checked) {
        input_discard(&bytes->input);
        return false;
    }
    bytes->data = bytes->input.data + header_size(origin);
    return true;
}

void cached_bytes_close(cached_bytes *bytes)
{
    input_close(&bytes->input);
    free((void *)bytes->is_checked);
    *bytes = (cached_bytes){0};
}

bool cached_bytes_check(const cached_bytes *bytes, uint64_t offset, uint64_t size)
{
    const cached_origin *origin = &bytes->origin;
    if (offset >= origin->size)
        return true;
    const uint64_t *checksums = (const uint64_t *)(bytes->input.data + sizeof *origin);
    uint64_t end = size < origin->size - offset ? offset + size : origin->size;
    for (size_t block = offset / CACHED_BLOCK; block * CACHED_BLOCK < end; block++) {
        if (atomic_load_explicit(&bytes->is_checked[block], memory_order_acquire))
            continue;
        if (checksum_of(origin, bytes->data, block) != checksums[block])
            return false;
        atomic_store_explicit(&bytes->is_checked[block], true, memory_order_release);
    }
    return true;
}

bool cached_bytes_repair(const cached_bytes *bytes, const uint8_t *right)
{
    if (mprotect((void *)bytes->input.data, bytes->input.size, PROT_READ | PROT_WRITE))
        return false;
    for (size_t block = 0; block < block_count(&bytes->origin); block++) {
        size_t offset = block * CACHED_BLOCK, size = block_size(&bytes->origin, block);
        if (memcmp(bytes->data + offset, right + offset, size) != 0)
            memcpy((uint8_t *)bytes->data + offset, right + offset, size);
        atomic_store_explicit(&bytes->is_checked[block], true, memory_order_release);
    }
    return true;
}

struct cache_writer {
    cached_origin origin;
    const uint8_t *data;
    output output;
    uint64_t done; /* bytes of `data` */
    bool is_over;
    atomic_bool is_recalled;
    pid_t process; /* that has the thread, or 0 */
    pthread_t thread;
};

/* Takes over what a killed run has written of the same entry. Otherwise, starts afresh. */
static bool begin_draft(cache_writer *writer)
{
    const cached_origin *origin = &writer->origin;
    int draft = writer->output.descriptor;
    cached_origin old;
    off_t end = lseek(draft, 0, SEEK_END), written = end - (off_t)header_size(origin);
    if (written > 0 && (uint64_t)written <= origin->size &&
        pread(draft, &old, sizeof old, 0) == sizeof old && !memcmp(&old, origin, sizeof old)) {
        writer->done = (uint64_t)written / STEP * STEP;
        return true;
    }
    /* ext4 writes a file out as it is closed if it was ever truncated, even when it was empty. */
    return (!end || !ftruncate(draft, 0)) &&
           !output_write(&writer->output, 0, origin, sizeof *origin, NULL);
}

/* The checksums go first, so that a draft has them for all of its bytes. */
static bool write_step(cache_writer *writer)
{
    const cached_origin *origin = &writer->origin;
    uint64_t left = origin->size - writer->done, size = left < STEP ? left : STEP;
    uint64_t checksums[STEP / CACHED_BLOCK];
    size_t first = writer->done / CACHED_BLOCK, count = (size + CACHED_BLOCK - 1) / CACHED_BLOCK;
    for (size_t at = 0; at < count; at++)
        checksums[at] = checksum_of(origin, writer->data, first + at);
    if (output_write(&writer->output, sizeof *origin + first * sizeof *checksums, checksums,
                     count * sizeof *checksums, NULL) ||
        output_write(&writer->output, header_size(origin) + writer->done,
                     writer->data + writer->done, size, NULL))
        return false;
    writer->done += size;
    return true;
}

static void take_step(cache_writer *writer)
{
    bool is_sound = write_step(writer);
    writer->is_over = !is_sound || writer->done == writer->origin.size;
    if (!writer->is_over)
        return;
    if (is_sound && !output_commit(&writer->output, NULL))
        cache_trim(writer->output.path);
    output_close(&writer->output);
}

/* The thread takes only the CPU time that the answers leave. */
static void *write_in_background(void *context)
{
    cache_writer *writer = context;
    setpriority(PRIO_PROCESS, (id_t)gettid(), LOWEST_PRIORITY);
    cache_trim(writer->output.path); /* also now, since runs that are killed leave drafts */
    while (!writer->is_over && !writer->is_recalled)
        take_step(writer);
    return NULL;
}

/* The host's signals are for its own threads. */
static void start_thread(cache_writer *writer)
{
    sigset_t every, old;
    sigfillset(&every);
    pthread_sigmask(SIG_SETMASK, &every, &old);
    if (!pthread_create(&writer->thread, NULL, write_in_background, writer))
        writer->process = getpid();
    pthread_sigmask(SIG_SETMASK, &old, NULL);
}

cache_writer *cache_writer_start(const char *path, const cached_origin *origin, const uint8_t *data)
{
    cache_writer *writer = malloc(sizeof *writer);
    if (!writer)
        return NULL;
    *writer = (cache_writer){.origin = *origin, .data = data};
    if (cache_claim(&writer->output, path, header_size(origin) + origin->size)) {
        if (begin_draft(writer)) {
            start_thread(writer);
            return writer;
        }
        output_close(&writer->output);
    }
    free(writer);
    return NULL;
}

void cache_writer_finish(cache_writer *writer)
{
    /* After a fork, the thread and the draft are the parent's. */
    if (writer && (!writer->process || writer->process == getpid())) {
        writer->is_recalled = true;
        if (writer->process)
            pthread_join(writer->thread, NULL);
        while (!writer->is_over)
            take_step(writer);
    }
    free(writer);
}
