#include "tools/system/escape.h"

#include <stdint.h>
#include <stdio.h>
#include <string.h>

/* The length of the printable character at `at`, or 0. mbrtowc would depend on the host's locale.
 */
static size_t printable_length(const uint8_t *at)
{
    if (*at < 0x80)
        return *at >= ' ' && *at != 0x7f;
    static const uint32_t least[] = {[2] = 0xa0, [3] = 0x800, [4] = 0x10000};
    size_t length = *at >= 0xf8 ? 0 : *at >= 0xf0 ? 4 : *at >= 0xe0 ? 3 : *at >= 0xc0 ? 2 : 0;
    uint32_t point = *at & (0x7f >> length);
    for (size_t next = 1; next < length; next++) {
        if ((at[next] & 0xc0) != 0x80)
            return 0;
        point = point << 6 | (at[next] & 0x3f);
    }
    return point >= least[length] && point <= 0x10ffff && point >> 11 != 0x1b ? length : 0;
}

static bool is_plain_ascii(const char *string, size_t length)
{
    typedef uint8_t bytes __attribute__((vector_size(16)));
    bytes chunk, found = {0};
    size_t at = 0;
    for (; at + sizeof chunk <= length; at += sizeof chunk) {
        memcpy(&chunk, string + at, sizeof chunk);
        found |= (bytes)(chunk - ' ' > '~' - ' ');
    }
    for (; at < length; at++)
        found[0] |= (uint8_t)(string[at] - ' ') > '~' - ' ';
    uint64_t halves[2];
    memcpy(halves, &found, sizeof halves);
    return !(halves[0] | halves[1]);
}

bool escape_append(text *text, const char *string)
{
    size_t total = strlen(string);
    if (is_plain_ascii(string, total))
        return text_append(text, string, total);
    for (size_t at = 0; at < total;) {
        size_t length = printable_length((const uint8_t *)string + at);
        char code[sizeof "\\xff"];
        snprintf(code, sizeof code, "\\x%02x", (uint8_t)string[at]);
        if (!text_append(text, length ? string + at : code, length ? length : sizeof code - 1))
            return false;
        at += length ? length : 1;
    }
    return true;
}
