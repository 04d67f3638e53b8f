/* The host's bytes as text that any JSON reader takes: valid UTF-8, of bounded length. */
#ifndef JITLAMP_HEAP_TEXT_H
#define JITLAMP_HEAP_TEXT_H

#include "base/internal.h"

#include <jitlamp/heap.h>

enum {
    TEXT_MAX_CLEAN = 3 * JITLAMP_HEAP_MAX_TEXT_BYTES + 3,
    TEXT_MAX_ESCAPED = 6 * JITLAMP_HEAP_MAX_TEXT_BYTES + 3
};

uint64_t text_hash(uint64_t seed, const char *bytes, size_t length) INTERNAL(text_hash);

/* Each of the rest returns the end of what it wrote. */

/* Cuts the bytes to the limit, and replaces those that are not UTF-8. */
char *text_clean(char *out, const char *bytes, size_t length) INTERNAL(text_clean);

/* Cleans the bytes, and escapes them for the inside of a JSON string. */
char *text_escape(char *out, const char *bytes, size_t length) INTERNAL(text_escape);

/* Escapes what text_clean wrote, which is not cut again. */
char *text_escape_clean(char *out, const char *text, size_t length) INTERNAL(text_escape_clean);

#endif
