/* Reading objects in V8's heap. A word there is a small integer, or a pointer with its low bit set.
 * Here an object is its plain address, and 0 is one that is absent, unreadable or of the wrong
 * type. Every read of a field of 0 gives 0, so a chain of reads needs one check, at its end.
 *
 * Nothing here allocates, so it serves `hold` too. */
#ifndef JITLAMP_TOOLS_LANGUAGES_V8_OBJECTS_H
#define JITLAMP_TOOLS_LANGUAGES_V8_OBJECTS_H

#include "tools/languages/memory.h"
#include "tools/languages/v8/builtins.h"

enum {
    V8_WORD = 8,
    V8_ARRAY_DATA = 16
};

typedef struct v8_heap {
    process *process;
    const v8_layout *layout;
    const v8_builtins *builtins;
    modules *modules; /* not for a `hold`, since it may load a file */
} v8_heap;

typedef struct v8_object {
    uint64_t address;
    uint64_t map;
    uint32_t type;
} v8_object;

static inline uint32_t v8_value(const v8_heap *heap, v8_constant constant)
{
    return heap->layout->values[constant];
}

static inline bool v8_is_smi(uint64_t word)
{
    return !(uint32_t)word;
}

static inline int32_t v8_smi(uint64_t word)
{
    return (int32_t)(word >> 32);
}

static inline uint64_t v8_word(const v8_heap *heap, uint64_t object, uint64_t offset)
{
    return object ? read_pointer(heap->process, object + offset) : 0;
}

static inline uint32_t v8_uint32(const v8_heap *heap, uint64_t object, uint64_t offset)
{
    return object ? (uint32_t)read_number(heap->process, object + offset, sizeof(uint32_t)) : 0;
}

static inline uint64_t v8_field(const v8_heap *heap, uint64_t object, v8_constant offset)
{
    return v8_word(heap, object, v8_value(heap, offset));
}

/* What a word points to, strongly or weakly. If a collection has just moved it, that is the copy.
 */
v8_object v8_follow(const v8_heap *heap, uint64_t word);

static inline bool v8_has_type(const v8_heap *heap, v8_object object, v8_constant type)
{
    return object.type && object.type == v8_value(heap, type);
}

/* The same, for an object that must have one type. */
uint64_t v8_expect(const v8_heap *heap, uint64_t word, v8_constant type);

/* A word of an array; 0 if the index is beyond its end. */
uint64_t v8_element(const v8_heap *heap, uint64_t array, uint64_t index);

/* Reads bytes in order, a few at a time, so that a search touches no more pages than it needs. */
typedef struct v8_bytes {
    process *process;
    uint64_t start;
    uint64_t size;
    uint64_t at;
    bool has_failed;
    uint64_t window_start;
    uint64_t window_size;
    uint8_t window[256];
} v8_bytes;

/* The contents of a byte array. It has failed if the word points to none. */
v8_bytes v8_bytes_of(const v8_heap *heap, uint64_t word);

static inline bool v8_bytes_remain(const v8_bytes *bytes)
{
    return !bytes->has_failed && bytes->at < bytes->size;
}

uint8_t v8_next_byte(v8_bytes *bytes);

/* Seven bits to a byte, the lowest first. */
uint64_t v8_next_varint(v8_bytes *bytes);

#endif
