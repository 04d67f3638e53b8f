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
    uint64_t value = 0;
    for (unsigned shift = 0;; shift += 7) {
        uint8_t byte = *(*in)++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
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
