/* LEB128 numbers. The readers check nothing: they are for bytes that this library wrote. */
#ifndef JITLAMP_BASE_LEB128_H
#define JITLAMP_BASE_LEB128_H

#include <stddef.h>
#include <stdint.h>

enum {
    LEB128_MAX_BYTES = 10
};

static inline size_t uleb_write(uint8_t *out, uint64_t value)
{
    size_t count = 0;
    for (; value >= 0x80; value >>= 7)
        out[count++] = (uint8_t)(value | 0x80);
    out[count++] = (uint8_t)value;
    return count;
}

static inline size_t sleb_write(uint8_t *out, int64_t value)
{
    size_t count = 0;
    for (; value >= 0x40 || value < -0x40; value >>= 7)
        out[count++] = (uint8_t)(value | 0x80);
    out[count++] = (uint8_t)(value & 0x7f);
    return count;
}

static inline uint64_t uleb_read(const uint8_t **in)
{
    const uint8_t *next = *in;
    uint64_t value = *next++;
    for (unsigned shift = 7; next[-1] >= 0x80; shift += 7)
        value += (uint64_t)(*next++ - 1) << shift; /* which takes the last byte's flag away */
    *in = next;
    return value;
}

/* For numbers of up to 63 bits. */
static inline int64_t sleb_read(const uint8_t **in)
{
    const uint8_t *start = *in;
    uint64_t value = uleb_read(in);
    unsigned unused = 64 - 7 * (unsigned)(*in - start);
    return (int64_t)(value << unused) >> unused;
}

#endif
