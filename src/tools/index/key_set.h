/* A set of keys that are hashes already, and never 0. It takes half the room of a map, and grows in
 * one pass over memory, because a key's top bits are its slot. All zeros is an empty one. */
#ifndef JITLAMP_TOOLS_INDEX_KEY_SET_H
#define JITLAMP_TOOLS_INDEX_KEY_SET_H

#include "containers/prefetch.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct key_set {
    uint64_t *slots;
    size_t count;
    size_t capacity; /* a power of two */
    unsigned shift;
} key_set;

static inline uint64_t *key_set_slot_for(const key_set *set, uint64_t key)
{
    size_t at = key >> set->shift;
    while (set->slots[at] && set->slots[at] != key)
        at = (at + 1) & (set->capacity - 1);
    return &set->slots[at];
}

static inline bool key_set_has(const key_set *set, uint64_t key)
{
    return set->capacity && *key_set_slot_for(set, key);
}

static inline void key_set_prefetch(const key_set *set, uint64_t key)
{
    if (set->capacity)
        prefetch(&set->slots[key >> set->shift], 0);
}

/* The key is not in the set. False when memory has run out. */
bool key_set_add(key_set *set, uint64_t key);

/* Leaves an empty set. */
void key_set_release(key_set *set);

#endif
