#include "tools/snapshot/graph/strings.h"

#include <stdio.h>
#include <string.h>

const char escape_letters[] = "\"\\bfnrt/", escaped_bytes[] = "\"\\\b\f\n\r\t/";

enum {
    HIGH_SURROGATE = 0xd800,
    LOW_SURROGATE = 0xdc00,
    SURROGATE_BITS = 10
};

/* The surrogate that begins at `at`, or 0. */
static uint32_t surrogate_at(const char *at)
{
    const uint8_t *bytes = (const uint8_t *)at;
    if (bytes[0] != 0xed || (bytes[1] & 0xe0) != 0xa0 || (bytes[2] & 0xc0) != 0x80)
        return 0;
    return 0xd000 | (bytes[1] & 0x3fU) << 6 | (bytes[2] & 0x3fU);
}

void string_put_code_unit(text *into, size_t start, uint32_t point)
{
    if (!point) {
        memcpy(into->items + into->count, "\\x00", sizeof "\\x00");
        into->count += strlen("\\x00");
        return;
    }
    if (point >> SURROGATE_BITS == LOW_SURROGATE >> SURROGATE_BITS && into->count - start >= 3) {
        uint32_t high = surrogate_at(into->items + into->count - 3);
        if (high && high < LOW_SURROGATE) {
            point = 0x10000 + ((high - HIGH_SURROGATE) << SURROGATE_BITS) + point - LOW_SURROGATE;
            into->count -= 3;
        }
    }
    static const uint8_t leads[] = {0, 0xc0, 0xe0, 0xf0};
    int more = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
    into->items[into->count++] = (char)(leads[more] | point >> 6 * more);
    while (more--)
        into->items[into->count++] = (char)(0x80 | (point >> 6 * more & 0x3f));
}

bool string_quote(text *into, const char *string)
{
    bool has_memory = text_append(into, "\"", 1);
    for (const char *at = string; *at && has_memory;) {
        const char *known = *at == '/' ? NULL : strchr(escaped_bytes, *at);
        uint32_t surrogate = surrogate_at(at);
        char escape[sizeof "\\uffffffff"] = {*at};
        if (known)
            snprintf(escape, sizeof escape, "\\%c", escape_letters[known - escaped_bytes]);
        else if (surrogate || (uint8_t)*at < ' ')
            snprintf(escape, sizeof escape, "\\u%04x", surrogate ? surrogate : (uint8_t)*at);
        has_memory = text_append(into, escape, strlen(escape));
        at += surrogate ? 3 : 1;
    }
    return has_memory && text_append(into, "\"", 1);
}
