/* Pointers and strings in a packed function. */
#ifndef JITLAMP_CODE_PACKER_H
#define JITLAMP_CODE_PACKER_H

#include "base/buffer.h"
#include "runtime/code/shared.h"

typedef struct packer {
    buffer *out;
    shared_pool *pool;
    buffer acquired; /* to give back if memory runs out */
} packer;

/* Counts a user of the bytes, and gives NULL if memory ran out. */
static inline shared *packer_acquire(packer *packer, const void *bytes, size_t length)
{
    shared *item = buffer_reserve(&packer->acquired, sizeof(shared *))
                       ? shared_acquire(packer->pool, bytes, length)
                       : NULL;
    if (item)
        buffer_pointer(&packer->acquired, item);
    packer->out->failed |= !item;
    return item;
}

/* `path` may be NULL. */
static inline void packer_path(packer *packer, const char *path)
{
    buffer_pointer(packer->out, path ? packer_acquire(packer, path, strlen(path)) : NULL);
}

static inline void packer_finish(packer *packer, bool is_kept)
{
    for (size_t index = 0; !is_kept && index < BUFFER_COUNT(&packer->acquired, shared *); index++)
        shared_release(BUFFER_ITEMS(&packer->acquired, shared *)[index]);
    buffer_release(&packer->acquired);
}

static inline void *read_pointer(const uint8_t **in)
{
    void *pointer;
    memcpy((void *)&pointer, *in, sizeof pointer);
    *in += sizeof pointer;
    return pointer;
}

static inline const char *read_string(const uint8_t **in)
{
    const char *text = (const char *)*in;
    *in += strlen(text) + 1;
    return text;
}

/* A signed number of all 64 bits, with its sign lowest. */
static inline void pack_signed(buffer *out, int64_t value)
{
    buffer_uleb(out, (uint64_t)value << 1 ^ (uint64_t)(value >> 63));
}

static inline int64_t read_signed(const uint8_t **in)
{
    uint64_t bits = uleb_read(in);
    return (int64_t)(bits >> 1 ^ -(bits & 1));
}

#endif
