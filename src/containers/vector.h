/* A typed array that grows by realloc, which moves a large one without copying it.
 * All zeros is an empty one, and free(vector.items) releases it. */
#ifndef JITLAMP_CONTAINERS_VECTOR_H
#define JITLAMP_CONTAINERS_VECTOR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>

#define VECTOR(type)                                                                               \
    struct {                                                                                       \
        __typeof__(type) *items;                                                                   \
        size_t count;                                                                              \
        size_t capacity;                                                                           \
    }

/* `items` is the address of the vector's pointer. A failure leaves the vector as it was. */
bool vector_grow(void *items, size_t *capacity, size_t wanted, size_t item_size);

/* Each of these is false when memory has run out. */
#define VECTOR_RESERVE(vector, more)                                                               \
    ((vector)->capacity - (vector)->count >= (more) ||                                             \
     vector_grow((void *)&(vector)->items, &(vector)->capacity, (vector)->count + (more),          \
                 sizeof(__typeof__(*(vector)->items))))
#define VECTOR_PUSH(vector, ...)                                                                   \
    __extension__({                                                                                \
        bool has_room_ = VECTOR_RESERVE(vector, 1);                                                \
        if (has_room_) {                                                                           \
            (vector)->items[(vector)->count] = (__VA_ARGS__);                                      \
            (vector)->count++;                                                                     \
        }                                                                                          \
        has_room_;                                                                                 \
    })

/* A vector of bytes, which is also a C string once anything has been appended. */
typedef VECTOR(char) text;

bool text_append(text *text, const char *bytes, size_t count);

#endif
