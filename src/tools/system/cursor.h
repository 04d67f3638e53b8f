/* Checked reading. A read past the end gives zero and its fault sticks, so a parser checks once for
 * each record. */
#ifndef JITLAMP_TOOLS_SYSTEM_CURSOR_H
#define JITLAMP_TOOLS_SYSTEM_CURSOR_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

typedef struct cursor {
    const uint8_t *at;
    const uint8_t *end;
    const uint8_t *fault; /* where the first bad read began */
    bool is_big_endian;
} cursor;

static inline size_t cursor_left(const cursor *cursor)
{
    return (size_t)(cursor->end - cursor->at);
}

static inline uint64_t cursor_fail(cursor *cursor)
{
#ifdef __clang_analyzer__
    __builtin_assume(cursor->at); /* or it takes a later "no fault" to mean that this was NULL */
#endif
    if (!cursor->fault)
        cursor->fault = cursor->at;
    cursor->at = cursor->end;
    return 0;
}

static inline void cursor_skip(cursor *cursor, uint64_t count)
{
    if (__builtin_expect(count > cursor_left(cursor), 0))
        cursor_fail(cursor);
    else
        cursor->at += count;
}

/* `size` is at most 8. */
static inline uint64_t cursor_number(cursor *cursor, unsigned size)
{
    uint64_t value = 0;
    if (__builtin_expect(cursor_left(cursor) >= 8 && !cursor->is_big_endian, 1)) {
        memcpy(&value, cursor->at, 8);
        value &= ((uint64_t)1 << size * 4 << size * 4) - 1;
    } else if (size > cursor_left(cursor)) {
        return cursor_fail(cursor);
    } else {
        for (unsigned byte = 0; byte < size; byte++)
            value = value << 8 | cursor->at[cursor->is_big_endian ? byte : size - 1 - byte];
    }
    cursor->at += size;
    return value;
}

static inline uint8_t cursor_byte(cursor *cursor)
{
    return cursor->at < cursor->end ? *cursor->at++ : (uint8_t)cursor_fail(cursor);
}

static inline uint64_t cursor_leb(cursor *cursor, bool is_signed)
{
    uint64_t value = 0;
    /* 128-bit constants, and padding, make numbers longer than ten bytes. */
    for (unsigned shift = 0; cursor->at < cursor->end && shift < 7 * 24; shift += 7) {
        uint8_t byte = *cursor->at++;
        value |= shift < 64 ? (uint64_t)(byte & 0x7f) << shift : 0;
        if (byte < 0x80)
            return is_signed && byte & 0x40 && shift < 57 ? value | UINT64_MAX << (shift + 7)
                                                          : value;
    }
    return cursor_fail(cursor);
}

static inline uint64_t cursor_uleb(cursor *cursor)
{
    if (__builtin_expect(cursor->at < cursor->end && *cursor->at < 0x80, 1))
        return *cursor->at++;
    return cursor_leb(cursor, false);
}

static inline int64_t cursor_sleb(cursor *cursor)
{
    return (int64_t)cursor_leb(cursor, true);
}

/* Empty after a fault. */
static inline const char *cursor_string(cursor *cursor)
{
    const uint8_t *start = cursor->at, *zero = memchr(start, 0, cursor_left(cursor));
    if (!zero) {
        cursor_fail(cursor);
        return "";
    }
    cursor->at = zero + 1;
    return (const char *)start;
}

/* Steps over `count` bytes, and returns a cursor for just those. */
static inline cursor cursor_take(cursor *cursor, uint64_t count)
{
    const uint8_t *start = cursor->at;
    cursor_skip(cursor, count);
    return (struct cursor){cursor->fault ? cursor->at : start, cursor->at, cursor->fault,
                           cursor->is_big_endian};
}

#endif
