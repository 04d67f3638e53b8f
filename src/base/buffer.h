/* A growing run of bytes. A failed allocation sticks, so a writer checks once, at the end.
 * Numbers are written little-endian, the byte order of every CPU that jitlamp runs on. */
#ifndef JITLAMP_BASE_BUFFER_H
#define JITLAMP_BASE_BUFFER_H

#include "base/internal.h"
#include "base/leb128.h"

#include <stdbool.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ && sizeof(void *) == 8,
               "jitlamp needs a 64-bit little-endian CPU");

/* All zeros is an empty buffer. */
typedef struct buffer {
    uint8_t *data;
    size_t size;
    size_t capacity;
    bool failed;
    bool is_borrowed; /* `data` is the caller's, and is not freed */
} buffer;

/* An empty buffer that allocates only once it has outgrown an array of the caller's. */
#define BUFFER_IN(array)                                                                           \
    ((buffer){.data = (uint8_t *)(array), .capacity = sizeof(array), .is_borrowed = true})

bool buffer_grow(buffer *buffer, size_t more) INTERNAL(buffer_grow);
void buffer_release(buffer *buffer) INTERNAL(buffer_release);

/* Empties the buffer. It keeps a small block, so that small jobs do not allocate. */
void buffer_recycle(buffer *buffer) INTERNAL(buffer_recycle);

static inline bool buffer_reserve(buffer *buffer, size_t more)
{
    return buffer->capacity - buffer->size >= more || buffer_grow(buffer, more);
}

/* For a hot writer, which stores through a pointer of its own: where the next `most` bytes go, or
 * NULL if memory ran out. buffer_wrote_until then keeps those that it used. */
static inline uint8_t *buffer_room(buffer *buffer, size_t most)
{
    return buffer_reserve(buffer, most) ? buffer->data + buffer->size : NULL;
}

static inline void buffer_wrote_until(buffer *buffer, const uint8_t *end)
{
    buffer->size = (size_t)(end - buffer->data);
}

/* Each of these stores at `out`, and returns the end of what it stored. */
static inline uint8_t *put_bytes(uint8_t *out, const void *bytes, size_t count)
{
    memcpy(out, bytes, count);
    return out + count;
}

static inline uint8_t *put_uleb(uint8_t *out, uint64_t value)
{
    return out + uleb_write(out, value);
}

static inline uint8_t *put_sleb(uint8_t *out, int64_t value)
{
    return out + sleb_write(out, value);
}

static inline uint8_t *put_operation(uint8_t *out, unsigned opcode, uint64_t operand)
{
    *out = (uint8_t)opcode;
    return put_uleb(out + 1, operand);
}

void buffer_append(buffer *buffer, const void *bytes, size_t count) INTERNAL(buffer_append);
void buffer_u8(buffer *buffer, unsigned value) INTERNAL(buffer_u8);
void buffer_u16(buffer *buffer, uint16_t value) INTERNAL(buffer_u16);
void buffer_u32(buffer *buffer, uint32_t value) INTERNAL(buffer_u32);
void buffer_u64(buffer *buffer, uint64_t value) INTERNAL(buffer_u64);
void buffer_pointer(buffer *buffer, const void *pointer) INTERNAL(buffer_pointer);
void buffer_uleb(buffer *buffer, uint64_t value) INTERNAL(buffer_uleb);
void buffer_sleb(buffer *buffer, int64_t value) INTERNAL(buffer_sleb);

/* With its zero byte. NULL is written as an empty string. */
void buffer_string(buffer *buffer, const char *text) INTERNAL(buffer_string);

/* Appends zeros, and returns them. NULL if memory ran out. */
void *buffer_zeros(buffer *buffer, size_t count) INTERNAL(buffer_zeros);

/* Starts a record that opens with a 32-bit length, and returns what buffer_end_record needs. */
size_t buffer_begin_record(buffer *buffer) INTERNAL(buffer_begin_record);
void buffer_end_record(buffer *buffer, size_t body) INTERNAL(buffer_end_record);

/* A buffer as an array. */
#define BUFFER_ITEMS(buffer, type) ((type *)(buffer)->data)
#define BUFFER_COUNT(buffer, type) ((buffer)->size / sizeof(type))

#endif
