#include "tools/languages/v8/objects.h"

enum {
    LONGEST_BYTE_ARRAY = 1 << 24
};

/* A collector that copies an object puts the plain address of the copy in place of its map. */
v8_object v8_follow(const v8_heap *heap, uint64_t word)
{
    uint64_t address = word % V8_WORD == 1 || word % V8_WORD == 3 ? word - word % V8_WORD : 0;
    uint64_t map = v8_word(heap, address, 0);
    if (map % V8_WORD == 0)
        map = v8_word(heap, address = map, 0);
    uint16_t type;
    if (map % V8_WORD != 1 ||
        !process_read(heap->process, map - 1 + v8_value(heap, V8_MAP_TYPE), &type, sizeof type))
        return (v8_object){0};
    return (v8_object){address, map - 1, type};
}

uint64_t v8_expect(const v8_heap *heap, uint64_t word, v8_constant type)
{
    v8_object object = v8_follow(heap, word);
    return v8_has_type(heap, object, type) ? object.address : 0;
}

uint64_t v8_element(const v8_heap *heap, uint64_t array, uint64_t index)
{
    uint64_t length = v8_word(heap, array, V8_WORD);
    return v8_is_smi(length) && index < (uint32_t)v8_smi(length)
               ? v8_word(heap, array, V8_ARRAY_DATA + index * V8_WORD)
               : 0;
}

v8_bytes v8_bytes_of(const v8_heap *heap, uint64_t word)
{
    v8_object array = v8_follow(heap, word);
    bool is_array =
        v8_has_type(heap, array, V8_TYPE_BYTES) || v8_has_type(heap, array, V8_TYPE_TRUSTED_BYTES);
    uint32_t size = is_array ? (uint32_t)v8_smi(v8_word(heap, array.address, V8_WORD)) : 0;
    return (v8_bytes){heap->process, array.address + V8_ARRAY_DATA, size,
                      .has_failed = !is_array || size > LONGEST_BYTE_ARRAY};
}

uint8_t v8_next_byte(v8_bytes *bytes)
{
    bytes->has_failed |= bytes->at >= bytes->size;
    if (!bytes->has_failed && bytes->at - bytes->window_start >= bytes->window_size) {
        uint64_t address = bytes->start + bytes->at;
        bytes->window_start = bytes->at;
        bytes->window_size = sizeof bytes->window - address % sizeof bytes->window;
        bytes->has_failed =
            !process_read(bytes->process, address, bytes->window, bytes->window_size);
    }
    return bytes->has_failed ? 0 : bytes->window[bytes->at++ - bytes->window_start];
}

uint64_t v8_next_varint(v8_bytes *bytes)
{
    uint64_t number = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint8_t byte = v8_next_byte(bytes);
        number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return number;
    }
    bytes->has_failed = true;
    return 0;
}
