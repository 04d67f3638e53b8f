#include "containers/map.h"

#include "containers/pages.h"

#include <string.h>

static bool grow(map *old, size_t capacity)
{
    map new = {.count = old->count, .capacity = capacity};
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

bool map_reserve(map *map, size_t more)
{
    size_t capacity = map->capacity ? map->capacity : 16;
    while ((map->count + more) * 8 > capacity * 5)
        capacity *= 2;
    return capacity == map->capacity || grow(map, capacity);
}

bool map_put(map *map, uint64_t key, uint64_t value)
{
    if ((map->count + 1) * 8 > map->capacity * 5 && !map_reserve(map, 1))
        return false;
    map_slot *slot = map_slot_for(map, key);
    map->count += !slot->value;
    *slot = (map_slot){key, value};
    return true;
}

void map_clear(map *map)
{
    if (map->count)
        memset(map->slots, 0, map->capacity * sizeof *map->slots);
    map->count = 0;
}

void map_release(map *map)
{
    pages_release(map->slots, map->capacity * sizeof *map->slots);
    *map = (struct map){0};
}
