/* An ordered set of address ranges that do not overlap: one writer, and readers with no lock.
 *
 * It is a skip list whose nodes lie inside their owners, so it never allocates, and a reader needs
 * only that each link change in one store. The owner keeps a removed node readable for as long as
 * a reader may stand on it. */
#ifndef JITLAMP_BASE_RANGE_MAP_H
#define JITLAMP_BASE_RANGE_MAP_H

#include "base/buffer.h"

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

enum {
    RANGE_MAP_LEVELS = 14
};

typedef struct range_node range_node;
typedef _Atomic(range_node *) range_link;

struct range_node {
    uint64_t start;
    uint32_t length;
    uint32_t height : 4;
    uint32_t tag : 28; /* the owner's */
    range_link next[];
};

/* All zeros is an empty map. */
typedef struct range_map {
    range_link first[RANGE_MAP_LEVELS];
    /* The writer's last search: the node before its address on each level, or NULL. A JIT works on
     * neighbouring addresses, so the next search starts from here. */
    range_node *finger[RANGE_MAP_LEVELS];
    uint64_t draws;
} range_map;

static inline size_t range_node_size(unsigned height)
{
    return sizeof(range_node) + height * sizeof(range_link);
}

/* Appends a node with room for its links. */
static inline void range_node_pack(buffer *out, const range_node *node)
{
    buffer_append(out, node, sizeof *node);
    for (unsigned level = 0; level < node->height; level++)
        buffer_pointer(out, NULL);
}

static inline uint64_t range_end(const range_node *node)
{
    return node->start + node->length;
}

/* For the writer. */
static inline range_node *range_next(const range_node *node)
{
    return atomic_load_explicit(&node->next[0], memory_order_relaxed);
}

/* The height for a new node. */
unsigned range_map_draw_height(range_map *map) INTERNAL(range_map_draw_height);

void range_map_insert(range_map *map, range_node *node) INTERNAL(range_map_insert);
void range_map_remove(range_map *map, range_node *node) INTERNAL(range_map_remove);

/* Puts a node of the same range and height in the place of `old`. A reader finds one of the two. */
void range_map_exchange(range_map *map, range_node *old, range_node *node)
    INTERNAL(range_map_exchange);

/* The first range that ends after `address`, or NULL. Signal-safe. */
range_node *range_map_from(range_map *map, uint64_t address) INTERNAL(range_map_from);

/* The same for the writer alone, and quick if its last search was nearby. */
range_node *range_map_seek(range_map *map, uint64_t address) INTERNAL(range_map_seek);

/* The first range that shares an address with [start, end), or NULL. */
static inline range_node *range_map_overlap(range_map *map, uint64_t start, uint64_t end)
{
    range_node *node = range_map_from(map, start);
    return node && node->start < end ? node : NULL;
}

/* Chains removed nodes that wait to be freed, at no cost in memory: the link is the node's own,
 * marked so that a reader who meets it starts again. */
void range_chain_push(range_node **chain, range_node *node) INTERNAL(range_chain_push);
range_node *range_chain_pop(range_node **chain) INTERNAL(range_chain_pop);

#endif
