#include "base/range_map.h"

#include <stdbool.h>

#define CHAINED ((uintptr_t)1)

unsigned range_map_draw_height(range_map *map)
{
    /* A counter, scrambled. One node in four reaches each next level. */
    uint64_t bits = ++map->draws * 0x9e3779b97f4a7c15U;
    bits = (bits ^ bits >> 32) * 0xd6e8feb86659fd93U;
    bits ^= bits >> 32;
    return 1 + (unsigned)__builtin_ctzll(bits | 1ULL << 2 * (RANGE_MAP_LEVELS - 1)) / 2;
}

static range_link *link_after(range_map *map, range_node *node, unsigned level)
{
    return node ? &node->next[level] : &map->first[level];
}

static range_node *node_after(range_map *map, range_node *node, unsigned level)
{
    return atomic_load_explicit(link_after(map, node, level), memory_order_relaxed);
}

static bool finger_encloses(range_map *map, unsigned level, uint64_t start)
{
    range_node *before = map->finger[level];
    if (before && before->start >= start)
        return false;
    const range_node *after = node_after(map, before, level);
    return !after || after->start >= start;
}

/* Moves the finger to the last node before `start` on each level. It climbs to the first level on
 * which the finger is right already, since it is then right on all above. */
static void move_finger(range_map *map, uint64_t start)
{
    unsigned level = 0;
    while (level < RANGE_MAP_LEVELS && !finger_encloses(map, level, start))
        level++;
    range_node *before = level < RANGE_MAP_LEVELS ? map->finger[level] : NULL;
    while (level-- > 0) {
        for (range_node *next; (next = node_after(map, before, level)) && next->start < start;)
            before = next;
        map->finger[level] = before;
    }
}

static range_link *link_at_finger(range_map *map, unsigned level)
{
    return link_after(map, map->finger[level], level);
}

static void copy_link(range_link *to, range_link *from)
{
    atomic_store_explicit(to, atomic_load_explicit(from, memory_order_relaxed),
                          memory_order_release);
}

void range_map_insert(range_map *map, range_node *node)
{
    move_finger(map, node->start);
    for (unsigned level = 0; level < node->height; level++) {
        copy_link(&node->next[level], link_at_finger(map, level));
        atomic_store_explicit(link_at_finger(map, level), node, memory_order_release);
    }
}

void range_map_remove(range_map *map, range_node *node)
{
    move_finger(map, node->start);
    for (unsigned level = node->height; level-- > 0;)
        copy_link(link_at_finger(map, level), &node->next[level]);
}

void range_map_exchange(range_map *map, range_node *old, range_node *node)
{
    move_finger(map, old->start);
    for (unsigned level = 0; level < node->height; level++)
        copy_link(&node->next[level], &old->next[level]);
    for (unsigned level = 0; level < node->height; level++)
        atomic_store_explicit(link_at_finger(map, level), node, memory_order_release);
}

range_node *range_map_seek(range_map *map, uint64_t address)
{
    move_finger(map, address);
    range_node *before = map->finger[0];
    return before && range_end(before) > address ? before : node_after(map, before, 0);
}

range_node *range_map_from(range_map *map, uint64_t address)
{
    range_link *links = map->first;
    int level = RANGE_MAP_LEVELS - 1;
    for (;;) {
        range_node *next = atomic_load_explicit(&links[level], memory_order_acquire);
        if ((uintptr_t)next & CHAINED) {
            /* This node was removed under us, so a new search cannot meet it. */
            links = map->first;
            level = RANGE_MAP_LEVELS - 1;
        } else if (next && range_end(next) <= address) {
            links = next->next;
        } else if (level-- == 0) {
            return next;
        }
    }
}

void range_chain_push(range_node **chain, range_node *node)
{
    atomic_store_explicit(&node->next[0], (range_node *)((uintptr_t)*chain | CHAINED),
                          memory_order_release);
    *chain = node;
}

range_node *range_chain_pop(range_node **chain)
{
    range_node *node = *chain;
    if (node)
        *chain = (range_node *)((uintptr_t)range_next(node) & ~CHAINED);
    return node;
}
