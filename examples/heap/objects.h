/* The objects of a small runtime. It knows nothing of snapshots. */
#ifndef LEAKY_OBJECTS_H
#define LEAKY_OBJECTS_H

#include <stddef.h>
#include <stdint.h>

/* An object's address, an integer with its lowest bit set, or 0 for nothing. */
typedef uintptr_t value;

typedef enum layout {
    RECORD,
    CLOSURE,
    STRING,
    WEAK_MAP /* its slots are keys and values in turn */
} layout;

typedef struct shape {
    const char *name;
    layout layout;
    const char *fields[4]; /* of the first slots, up to a NULL */
} shape;

typedef struct object {
    const shape *shape;
    struct object *older; /* the allocator's list */
    uint64_t serial;
    uint32_t count; /* of slots, or of a string's bytes */
    uint32_t capacity;
    value *slots;
    char text[];
} object;

typedef struct runtime {
    object *newest;
    object *globals;
} runtime;

/* These exit if memory runs out. */
object *object_create(runtime *runtime, const shape *shape);
object *object_create_string(runtime *runtime, const char *text);
void object_append(object *object, value item);

void runtime_release(runtime *runtime);

static inline value value_of_integer(uintptr_t integer)
{
    return integer << 1 | 1;
}

/* NULL for a value that is not an object. */
static inline object *object_in(value item)
{
    return item & 1 ? NULL : (object *)item;
}

#endif
