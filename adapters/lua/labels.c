/* Open addressing, at most half full. */
#include "labels.h"

#include <stdlib.h>

static label *slot_of(const labels *labels, const void *object)
{
    size_t index = (size_t)((uintptr_t)object * 0x9e3779b97f4a7c15u >> 32);
    for (;; index++) {
        label *slot = &labels->slots[index & (labels->capacity - 1)];
        if (!slot->object || slot->object == object)
            return slot;
    }
}

label *labels_find(const labels *labels, const void *object)
{
    label *slot = labels->count ? slot_of(labels, object) : NULL;
    return slot && slot->object ? slot : NULL;
}

static bool grow(labels *old)
{
    labels larger = {.capacity = old->capacity ? 2 * old->capacity : 1024,
                     .count = old->count,
                     .omits_data = old->omits_data};
    larger.slots = calloc(larger.capacity, sizeof *larger.slots);
    if (!larger.slots)
        return false;
    for (size_t index = 0; index < old->capacity; index++)
        if (old->slots[index].object)
            *slot_of(&larger, old->slots[index].object) = old->slots[index];
    free(old->slots);
    *old = larger;
    return true;
}

label *labels_add(labels *labels, const void *object)
{
    if (labels->lacks_memory || (2 * labels->count >= labels->capacity && !grow(labels))) {
        labels->lacks_memory = true;
        return NULL;
    }
    label *slot = slot_of(labels, object);
    labels->count += !slot->object;
    slot->object = object;
    return slot;
}

void labels_release(labels *labels)
{
    free(labels->slots);
}
