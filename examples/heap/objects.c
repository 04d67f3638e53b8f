#include "objects.h"

#include <err.h>
#include <stdlib.h>
#include <string.h>

static object *allocate(runtime *runtime, const shape *shape, size_t text_bytes)
{
    object *made = calloc(1, sizeof *made + text_bytes);
    if (!made)
        errx(1, "out of memory");
    made->shape = shape;
    made->older = runtime->newest;
    made->serial = made->older ? made->older->serial + 1 : 1;
    return runtime->newest = made;
}

object *object_create(runtime *runtime, const shape *shape)
{
    return allocate(runtime, shape, 0);
}

object *object_create_string(runtime *runtime, const char *text)
{
    static const shape string = {.layout = STRING};
    object *made = allocate(runtime, &string, strlen(text));
    made->count = (uint32_t)strlen(text);
    memcpy(made->text, text, made->count);
    return made;
}

void object_append(object *object, value item)
{
    if (object->count == object->capacity) {
        object->capacity = object->capacity ? 2 * object->capacity : 2;
        value *slots = reallocarray(object->slots, object->capacity, sizeof item);
        if (!slots)
            errx(1, "out of memory");
        object->slots = slots;
    }
    object->slots[object->count++] = item;
}

void runtime_release(runtime *runtime)
{
    for (object *each = runtime->newest, *older; each; each = older) {
        older = each->older;
        free(each->slots);
        free(each);
    }
}
