/* Growing arrays. The toy is a command, so it exits when memory runs out. */
#ifndef TOY_ARRAY_H
#define TOY_ARRAY_H

#include <stddef.h>

#define ARRAY(type)                                                                                \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count, capacity;                                                                    \
    }

#define APPEND(array, item)                                                                        \
    do {                                                                                           \
        (array).items =                                                                            \
            array_make_room((array).items, (array).count, &(array).capacity, sizeof(item));        \
        (array).items[(array).count++] = (item);                                                   \
    } while (0)

void *array_make_room(void *items, size_t count, size_t *capacity, size_t item_size);

/* Returns what an allocator returned, unless that is NULL. */
void *allocated(void *block);

#endif
