/* Which bytes of a user's text may reach a terminal. mbrtowc would depend on the host's locale. */
#ifndef JITLAMP_BASE_PRINTABLE_H
#define JITLAMP_BASE_PRINTABLE_H

#include <stddef.h>
#include <stdint.h>

/* The length of the printable character of UTF-8 at `at`, or 0. */
static inline size_t printable_length(const uint8_t *at, size_t left)
{
    if (*at < 0x80)
        return *at >= ' ' && *at != 0x7f;
    static const uint32_t least[] = {[2] = 0xa0, [3] = 0x800, [4] = 0x10000};
    size_t length = *at >= 0xf8 ? 0 : *at >= 0xf0 ? 4 : *at >= 0xe0 ? 3 : *at >= 0xc0 ? 2 : 0;
    uint32_t point = *at & (0x7f >> length);
    for (size_t next = 1; next < length; next++) {
        if (next == left || (at[next] & 0xc0) != 0x80)
            return 0;
        point = point << 6 | (at[next] & 0x3f);
    }
    return point >= least[length] && point <= 0x10ffff && point >> 11 != 0x1b ? length : 0;
}

static inline size_t printable_prefix(const char *bytes, size_t count)
{
    size_t at = 0;
    for (size_t length; at < count; at += length)
        if (!(length = printable_length((const uint8_t *)bytes + at, count - at)))
            break;
    return at;
}

/* \xNN */
static inline void printable_escape(char escape[4], char byte)
{
    escape[0] = '\\';
    escape[1] = 'x';
    escape[2] = "0123456789abcdef"[(uint8_t)byte >> 4];
    escape[3] = "0123456789abcdef"[byte & 15];
}

#endif
