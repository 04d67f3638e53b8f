/* A hash table of nodes that lie inside their owners, keyed by an address, which may repeat. It
 * grows and shrinks by one bucket at a time, so no call takes longer in a large table. */
#ifndef JITLAMP_JIT_ADDRESS_HASH_H
#define JITLAMP_JIT_ADDRESS_HASH_H

#include "base/internal.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    ADDRESS_HASH_SEGMENTS = 40
};

typedef struct address_node {
    uint64_t address;
    struct address_node *next;
} address_node;

/* All zeros is an empty table. */
typedef struct address_hash {
    address_node **segments[ADDRESS_HASH_SEGMENTS];
    size_t bucket_count;
    size_t reserved; /* the nodes in the table, and those that have room waiting */
} address_hash;

/* Makes room for one more node. False when memory has run out. */
bool address_hash_reserve(address_hash *hash) INTERNAL(address_hash_reserve);

/* Gives up the room of a node that was taken out, or never inserted. A table with no room left
 * holds no memory. */
void address_hash_unreserve(address_hash *hash) INTERNAL(address_hash_unreserve);

/* The node's room must have been reserved. */
void address_hash_insert(address_hash *hash, address_node *node) INTERNAL(address_hash_insert);

/* Takes out one node with this address, or returns NULL. */
address_node *address_hash_take(address_hash *hash, uint64_t address) INTERNAL(address_hash_take);

#endif
