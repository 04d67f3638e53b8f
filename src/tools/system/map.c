#include "tools/system/map.h"

#include "tools/system/pages.h"

static bool grow(map *old)
{
    map new = {.count = old->count, .capacity = old->capacity ? old->capacity * 2 : 16};
    new.slots = pages_allocate(new.capacity * sizeof *new.slots);
    if (!new.slots)
        return false;
    for (size_t at = 0; at < old->capacity; at++)
        if (old->slots[at].value)
            *map_slot_for(&new, old->slots[at].key) = old->slots[at];
    map_release(old);
    *old = new;
    return true;
}

bool map_put(map *map, uint64_t key, uint64_t value)
{
    if (map->count * 8 >= map->capacity * 5 && !grow(map))
        return false;
    map_slot *slot = map_slot_for(map, key);
    map->count += !slot->value;
    *slot = (map_slot){key, value};
    return true;
}

void map_release(map *map)
{
    pages_release(map->slots, map->capacity * sizeof *map->slots);
    *map = (struct map){0};
}
