#include "array.h"

#include "source.h"

#include <stdlib.h>

void *allocated(void *block)
{
    if (!block)
        fail("out of memory");
    return block;
}

void *array_make_room(void *items, size_t count, size_t *capacity, size_t item_size)
{
    if (count < *capacity)
        return items;
    *capacity = count ? 2 * count : 8;
    return allocated(reallocarray(items, *capacity, item_size));
}
