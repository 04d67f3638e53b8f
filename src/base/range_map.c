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

/* For each level, the link that leads to the first node at or after `start`. */
static void find_links(range_map *map, uint64_t start, range_link *found[RANGE_MAP_LEVELS])
{
    range_link *links = map->first;
    for (int level = RANGE_MAP_LEVELS - 1; level >= 0; level--) {
        range_node *next;
        while ((next = atomic_load_explicit(&links[level], memory_order_relaxed)) &&
               next->start < start)
            links = next->next;
        found[level] = &links[level];
    }
}

static void copy_link(range_link *to, range_link *from)
{
    atomic_store_explicit(to, atomic_load_explicit(from, memory_order_relaxed),
                          memory_order_release);
}

void range_map_insert(range_map *map, range_node *node)
{
    range_link *links[RANGE_MAP_LEVELS];
    find_links(map, node->start, links);
    for (unsigned level = 0; level < node->height; level++) {
        copy_link(&node->next[level], links[level]);
        atomic_store_explicit(links[level], node, memory_order_release);
    }
}

void range_map_remove(range_map *map, range_node *node)
{
    range_link *links[RANGE_MAP_LEVELS];
    find_links(map, node->start, links);
    for (unsigned level = node->height; level-- > 0;)
        copy_link(links[level], &node->next[level]);
}

void range_map_exchange(range_map *map, range_node *old, range_node *node)
{
    range_link *links[RANGE_MAP_LEVELS];
    find_links(map, old->start, links);
    for (unsigned level = 0; level < node->height; level++)
        copy_link(&node->next[level], &old->next[level]);
    for (unsigned level = 0; level < node->height; level++)
        atomic_store_explicit(links[level], node, memory_order_release);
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
