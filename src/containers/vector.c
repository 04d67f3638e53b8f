#include "containers/vector.h"

#include <string.h>

bool vector_grow(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
    size_t doubled = *capacity ? *capacity * 2 : 8;
    if (wanted < doubled)
        wanted = doubled;
    void *block;
    memcpy((void *)&block, items, sizeof block);
    block = reallocarray(block, wanted, item_size);
    if (!block)
        return false;
    memcpy(items, (void *)&block, sizeof block);
    *capacity = wanted;
    return true;
}

bool text_append(text *text, const char *bytes, size_t count)
{
    if (!VECTOR_RESERVE(text, count + 1))
        return false;
    memcpy(text->items + text->count, bytes, count);
    text->count += count;
    text->items[text->count] = 0;
    return true;
}
