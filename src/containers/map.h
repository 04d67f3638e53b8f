/* A hash table from a number to a number other than zero. All zeros is an empty one. */
#ifndef JITLAMP_CONTAINERS_MAP_H
#define JITLAMP_CONTAINERS_MAP_H

#include "containers/prefetch.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct map_slot {
    uint64_t key;
    uint64_t value;
} map_slot;

typedef struct map {
    map_slot *slots;
    size_t count;
    size_t capacity; /* a power of two */
} map;

/* Spreads the bits of two numbers over one. */
static inline uint64_t hash_mix(uint64_t first, uint64_t second)
{
    uint64_t mixed = (first * 0x9e3779b97f4a7c15 ^ first >> 29) + second;
    mixed = (mixed ^ mixed >> 32) * 0xd6e8feb86659fd93;
    return mixed ^ mixed >> 32;
}

static inline map_slot *map_slot_for(const map *map, uint64_t key)
{
    size_t mask = map->capacity - 1;
    size_t at = hash_mix(0, key) & mask;
    while (map->slots[at].value && map->slots[at].key != key)
        at = (at + 1) & mask;
    return &map->slots[at];
}

/* Zero if the key is absent. */
static inline uint64_t map_get(const map *map, uint64_t key)
{
    return map->capacity ? map_slot_for(map, key)->value : 0;
}

static inline void map_prefetch(const map *map, uint64_t key)
{
    if (map->capacity)
        prefetch(&map->slots[hash_mix(0, key) & (map->capacity - 1)], 0);
}

/* Each of these is false when memory has run out. */
bool map_reserve(map *map, size_t more);
bool map_put(map *map, uint64_t key, uint64_t value);

/* Each of these leaves an empty map. The first keeps its memory. */
void map_clear(map *map);
void map_release(map *map);

#endif
