#include "base/buffer.h"

#include "base/memory.h"

enum {
    FIRST_CAPACITY = 256,
    KEPT_CAPACITY = 4096
};

bool buffer_grow(buffer *buffer, size_t more)
{
    if (buffer->failed)
        return false;
    size_t capacity = buffer->capacity ? buffer->capacity * 2 : FIRST_CAPACITY;
    if (capacity - buffer->size < more)
        capacity = buffer->size + more;
    uint8_t *data = memory_allocate(capacity);
    if (!data) {
        buffer->failed = true;
        return false;
    }
    if (buffer->size)
        memcpy(data, buffer->data, buffer->size);
    if (!buffer->is_borrowed)
        memory_release(buffer->data);
    buffer->is_borrowed = false;
    buffer->data = data;
    buffer->capacity = capacity;
    return true;
}

void buffer_release(buffer *buffer)
{
    if (!buffer->is_borrowed)
        memory_release(buffer->data);
    *buffer = (struct buffer){0};
}

void buffer_recycle(buffer *buffer)
{
    if (buffer->capacity > KEPT_CAPACITY)
        buffer_release(buffer);
    buffer->size = 0;
    buffer->failed = false;
}

void buffer_append(buffer *buffer, const void *bytes, size_t count)
{
    if (count && buffer_reserve(buffer, count)) {
        buffer->size += count;
        memcpy(buffer->data + buffer->size - count, bytes, count);
    }
}

void *buffer_zeros(buffer *buffer, size_t count)
{
    if (!buffer_reserve(buffer, count ? count : 1))
        return NULL;
    buffer->size += count;
    return memset(buffer->data + buffer->size - count, 0, count);
}

/* The rare cases are apart, so that the common ones save no registers. */
__attribute__((noinline)) static void append_number(buffer *buffer, uint64_t value, size_t bytes)
{
    buffer_append(buffer, &value, bytes);
}

static inline void put_number(buffer *buffer, uint64_t value, size_t bytes)
{
    size_t size = buffer->size;
    if (buffer->capacity - size < bytes) {
        append_number(buffer, value, bytes);
        return;
    }
    buffer->size = size + bytes;
    memcpy(buffer->data + size, &value, bytes);
}

__attribute__((noinline)) static void append_uleb(buffer *buffer, uint64_t value)
{
    if (buffer_reserve(buffer, LEB128_MAX_BYTES))
        buffer->size += uleb_write(buffer->data + buffer->size, value);
}

void buffer_u8(buffer *buffer, unsigned value)
{
    put_number(buffer, value, sizeof(uint8_t));
}

void buffer_u16(buffer *buffer, uint16_t value)
{
    put_number(buffer, value, sizeof value);
}

void buffer_u32(buffer *buffer, uint32_t value)
{
    put_number(buffer, value, sizeof value);
}

void buffer_u64(buffer *buffer, uint64_t value)
{
    put_number(buffer, value, sizeof value);
}

void buffer_pointer(buffer *buffer, const void *pointer)
{
    put_number(buffer, (uintptr_t)pointer, sizeof pointer);
}

void buffer_uleb(buffer *buffer, uint64_t value)
{
    size_t size = buffer->size;
    if (buffer->capacity - size < LEB128_MAX_BYTES)
        append_uleb(buffer, value);
    else
        buffer->size = size + uleb_write(buffer->data + size, value);
}

void buffer_sleb(buffer *buffer, int64_t value)
{
    if (buffer_reserve(buffer, LEB128_MAX_BYTES))
        buffer->size += sleb_write(buffer->data + buffer->size, value);
}

void buffer_string(buffer *buffer, const char *text)
{
    buffer_append(buffer, text ? text : "", text ? strlen(text) + 1 : 1);
}

size_t buffer_begin_record(buffer *buffer)
{
    buffer_u32(buffer, 0);
    return buffer->size;
}

void buffer_end_record(buffer *buffer, size_t body)
{
    uint32_t length = (uint32_t)(buffer->size - body);
    if (!buffer->failed)
        memcpy(buffer->data + body - sizeof length, &length, sizeof length);
}
