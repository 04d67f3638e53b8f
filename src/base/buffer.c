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
    memory_release(buffer->data);
    buffer->data = data;
    buffer->capacity = capacity;
    return true;
}

void buffer_release(buffer *buffer)
{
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
