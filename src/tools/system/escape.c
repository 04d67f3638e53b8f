#include "tools/system/escape.h"

#include "base/printable.h"

#include <string.h>

static bool is_plain_ascii(const char *string, size_t length)
{
    typedef uint8_t bytes __attribute__((vector_size(16)));
    bytes chunk, found = {0};
    if (length < sizeof chunk) {
        for (size_t at = 0; at < length; at++)
            if ((uint8_t)(string[at] - ' ') > '~' - ' ')
                return false;
        return true;
    }
    /* The last chunk overlaps the one before it. */
    for (size_t at = 0, last = length - sizeof chunk; at < length; at += sizeof chunk) {
        memcpy(&chunk, string + (at < last ? at : last), sizeof chunk);
        found |= (bytes)(chunk - ' ' > '~' - ' ');
    }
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
        size_t length = printable_prefix(string + at, total - at);
        char code[4];
        printable_escape(code, string[at]);
        if (!text_append(text, length ? string + at : code, length ? length : sizeof code))
            return false;
        at += length ? length : 1;
    }
    return true;
}
