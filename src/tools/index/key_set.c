#include "tools/index/key_set.h"

#include "containers/pages.h"

enum {
    FIRST_BITS = 8,
    LARGE = 1 << 20 /* slots; a smaller set grows fourfold */
};

static bool grow(key_set *old)
{
    key_set new = {.count = old->count,
                   .shift = old->capacity ? old->shift - (old->capacity < LARGE ? 2 : 1)
                                          : 64 - FIRST_BITS};
    new.capacity = (size_t)1 << (64 - new.shift);
    new.slots = pages_allocate(new.capacity * sizeof *new.slots);
    if (!new.slots)
        return false;
    for (size_t at = 0; at < old->capacity; at++)
        if (old->slots[at])
            *key_set_slot_for(&new, old->slots[at]) = old->slots[at];
    key_set_release(old);
    *old = new;
    return true;
}

bool key_set_add(key_set *set, uint64_t key)
{
    if (set->count * 2 >= set->capacity && !grow(set))
        return false;
    *key_set_slot_for(set, key) = key;
    set->count++;
    return true;
}

void key_set_release(key_set *set)
{
    pages_release(set->slots, set->capacity * sizeof *set->slots);
    *set = (key_set){0};
}
