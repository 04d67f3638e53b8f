/* The host's bytes as text that any JSON reader takes: valid UTF-8, of bounded length. */
#ifndef JITLAMP_HEAP_TEXT_H
#define JITLAMP_HEAP_TEXT_H

#include "base/internal.h"

#include <jitlamp/heap.h>

#include <string.h>

enum {
    TEXT_MAX_CLEAN = 3 * JITLAMP_HEAP_MAX_TEXT_BYTES + 3,
    TEXT_MAX_ESCAPED = 6 * JITLAMP_HEAP_MAX_TEXT_BYTES + 3
};

uint64_t text_hash(uint64_t seed, const char *bytes, size_t length) INTERNAL(text_hash);

/* As !memcmp. Most keys are so short that the call would cost more than the comparison. */
static inline bool text_is_equal(const char *one, const char *other, size_t length)
{
    if (length < 2 || length > 8)
        return !memcmp(one, other, length);
    if (length < 4)
        return !memcmp(one, other, 2) && one[length - 1] == other[length - 1];
    return !memcmp(one, other, 4) && !memcmp(one + length - 4, other + length - 4, 4);
}

/* Each of the rest returns the end of what it wrote. */

/* Cuts the bytes to the limit, and replaces those that are not UTF-8. */
char *text_clean(char *out, const char *bytes, size_t length) INTERNAL(text_clean);

/* Cleans the bytes, and escapes them for the inside of a JSON string. */
char *text_escape(char *out, const char *bytes, size_t length) INTERNAL(text_escape);

/* Escapes what text_clean wrote, which is not cut again. */
char *text_escape_clean(char *out, const char *text, size_t length) INTERNAL(text_escape_clean);

#endif
