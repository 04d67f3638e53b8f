/* Pointers and strings in a packed function. */
#ifndef JITLAMP_CODE_PACKER_H
#define JITLAMP_CODE_PACKER_H

#include "base/buffer.h"
#include "runtime/code/shared.h"

enum {
    RECENT_PATHS = 4
};

typedef struct packer {
    buffer *out;
    shared_pool *pool;
    buffer acquired; /* to give back if memory runs out */
    /* A description names its few files again and again, mostly by the same pointers. */
    const char *recent_paths[RECENT_PATHS];
    shared *recent_files[RECENT_PATHS];
    unsigned recent_count;
} packer;

/* Counts a user of the bytes, and gives NULL if memory ran out. */
shared *packer_acquire(packer *packer, const void *bytes, size_t length) INTERNAL(packer_acquire);

/* `path` may be NULL. */
void packer_path(packer *packer, const char *path) INTERNAL(packer_path);

void packer_finish(packer *packer, bool is_kept) INTERNAL(packer_finish);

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
