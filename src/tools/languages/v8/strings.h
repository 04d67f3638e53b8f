/* V8's strings. The characters of one may lie in the heap or outside it, in part of another string,
 * or in a tree of others. */
#ifndef JITLAMP_TOOLS_LANGUAGES_V8_STRINGS_H
#define JITLAMP_TOOLS_LANGUAGES_V8_STRINGS_H

#include "tools/languages/v8/objects.h"

enum {
    V8_MOST_PIECES = 64
};

typedef struct v8_piece {
    uint64_t address;
    uint32_t length;
    uint32_t unit_bytes;
    bool is_external; /* to the heap, so that it never moves */
} v8_piece;

typedef struct v8_pieces {
    v8_piece items[V8_MOST_PIECES];
    size_t count;
} v8_pieces;

/* 0 if the word points to no string. */
uint32_t v8_string_length(const v8_heap *heap, uint64_t word);

/* Where its characters are. False if it is no string, is damaged or has too many pieces. */
bool v8_string_pieces(const v8_heap *heap, uint64_t word, v8_pieces *pieces);

/* A hash of as many characters as v8_string_text takes. It does not allocate. */
uint64_t v8_string_hash(const v8_heap *heap, uint64_t word);

bool v8_string_equals(const v8_heap *heap, uint64_t word, const char *text);

/* As UTF-8, in the arena of the look. NULL if it cannot be read. */
const char *v8_string_text(const v8_heap *heap, uint64_t word);

#endif
