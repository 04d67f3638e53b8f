#include "tools/languages/v8/strings.h"

#include <xxhash.h>

/* A string's type is made of these bits. */
enum {
    SEQUENTIAL = 0,
    CONS = 1,
    EXTERNAL = 2,
    SLICED = 3,
    THIN = 5,
    REPRESENTATION_MASK = 7,
    IS_ONE_BYTE = 8,
    IS_UNCACHED = 16,
    FIRST_OTHER_TYPE = 128
};

enum {
    LENGTH_FIELD = 12,
    FIRST_FIELD = 16,
    SECOND_FIELD = 24,
    LONGEST_STRING = 1 << 29,
    MOST_NODES = 4 * V8_MOST_PIECES
};

static uint32_t length_of(const v8_heap *heap, v8_object string)
{
    uint32_t length =
        string.type < FIRST_OTHER_TYPE ? v8_uint32(heap, string.address, LENGTH_FIELD) : 0;
    return length < LONGEST_STRING ? length : 0;
}

uint32_t v8_string_length(const v8_heap *heap, uint64_t word)
{
    return length_of(heap, v8_follow(heap, word));
}

/* An external string has the address of its characters, or else its C++ resource has. */
static uint64_t characters_of(const v8_heap *heap, v8_object string)
{
    switch (string.type & REPRESENTATION_MASK) {
    case SEQUENTIAL:
        return string.address + FIRST_FIELD;
    case EXTERNAL:
        return string.type & IS_UNCACHED
                   ? v8_word(heap, v8_word(heap, string.address, FIRST_FIELD), V8_WORD)
                   : v8_word(heap, string.address, SECOND_FIELD);
    default:
        return 0;
    }
}

static v8_object follow_thin(const v8_heap *heap, uint64_t word)
{
    v8_object string = v8_follow(heap, word);
    return string.type < FIRST_OTHER_TYPE && (string.type & REPRESENTATION_MASK) == THIN
               ? v8_follow(heap, v8_word(heap, string.address, FIRST_FIELD))
               : string;
}

/* For any string but a tree. Its address is 0 if the string is damaged. */
static v8_piece piece_of(const v8_heap *heap, v8_object string)
{
    uint32_t length = length_of(heap, string), start = 0;
    if ((string.type & REPRESENTATION_MASK) == SLICED) {
        start = (uint32_t)v8_smi(v8_word(heap, string.address, SECOND_FIELD));
        string = follow_thin(heap, v8_word(heap, string.address, FIRST_FIELD));
    }
    uint64_t characters = characters_of(heap, string);
    uint32_t unit_bytes = string.type & IS_ONE_BYTE ? 1 : 2;
    if (!characters || (uint64_t)start + length > length_of(heap, string))
        return (v8_piece){0};
    return (v8_piece){characters + (uint64_t)start * unit_bytes, length, unit_bytes,
                      (string.type & REPRESENTATION_MASK) == EXTERNAL};
}

bool v8_string_pieces(const v8_heap *heap, uint64_t word, v8_pieces *pieces)
{
    uint64_t waiting[MOST_NODES + 1] = {word}, total = 0;
    pieces->count = 0;
    for (size_t count = 1, visited = 0; count; visited++) {
        v8_object string = follow_thin(heap, waiting[--count]);
        if (!string.address || string.type >= FIRST_OTHER_TYPE || visited == MOST_NODES ||
            pieces->count == V8_MOST_PIECES)
            return false;
        if ((string.type & REPRESENTATION_MASK) == CONS) {
            waiting[count++] = v8_word(heap, string.address, SECOND_FIELD);
            waiting[count++] = v8_word(heap, string.address, FIRST_FIELD);
            continue;
        }
        v8_piece piece = pieces->items[pieces->count++] = piece_of(heap, string);
        if (!piece.address)
            return false;
        total += piece.length;
    }
    return total == v8_string_length(heap, word);
}

static bool find_shown_pieces(const v8_heap *heap, uint64_t word, v8_pieces *pieces)
{
    if (!v8_string_pieces(heap, word, pieces))
        return false;
    uint32_t room = LONGEST_LANGUAGE_TEXT;
    for (v8_piece *piece = pieces->items; piece < pieces->items + pieces->count; piece++) {
        piece->length = piece->length < room ? piece->length : room;
        room -= piece->length;
    }
    return true;
}

uint64_t v8_string_hash(const v8_heap *heap, uint64_t word)
{
    v8_pieces pieces;
    uint8_t units[2 * LONGEST_LANGUAGE_TEXT];
    uint64_t hash = 0;
    if (!find_shown_pieces(heap, word, &pieces))
        return 0;
    for (const v8_piece *piece = pieces.items; piece < pieces.items + pieces.count; piece++) {
        cursor bytes = process_read_some(heap->process, piece->address, units,
                                         (size_t)piece->length * piece->unit_bytes);
        hash = XXH3_64bits_withSeed(units, cursor_left(&bytes), hash + piece->unit_bytes);
    }
    return hash;
}

bool v8_string_equals(const v8_heap *heap, uint64_t word, const char *text)
{
    char own[16];
    v8_object string = v8_follow(heap, word);
    size_t length = strlen(text);
    return string.type < FIRST_OTHER_TYPE && length_of(heap, string) == length &&
           length <= sizeof own && string.type & IS_ONE_BYTE &&
           process_read(heap->process, characters_of(heap, string), own, length) &&
           !memcmp(own, text, length);
}

const char *v8_string_text(const v8_heap *heap, uint64_t word)
{
    v8_pieces pieces;
    const char *text = NULL;
    if (!find_shown_pieces(heap, word, &pieces))
        return NULL;
    for (const v8_piece *piece = pieces.items; piece < pieces.items + pieces.count; piece++) {
        const char *more =
            read_text(heap->process, piece->address, piece->length, piece->unit_bytes);
        if (!more)
            return NULL;
        text = text ? process_format_for_look(heap->process, "%s%s", text, more) : more;
    }
    return text;
}
