/* Finds an object by its address. A hash table of all the objects would miss the cache at each
 * reference. So only pages are hashed, and a page has a bit for each address at which an object
 * could begin. Counting the bits before an object's gives its rank. A dump lists
 * neighbours together, and most references are to neighbours, so few lookups miss the cache. */
#ifndef JITLAMP_TOOLS_SNAPSHOT_FORMATS_ADDRESSES_H
#define JITLAMP_TOOLS_SNAPSHOT_FORMATS_ADDRESSES_H

#include "containers/map.h"
#include "tools/snapshot/graph/graph.h"

/* For 32 addresses in a row. */
typedef struct address_word {
    uint32_t bits;
    uint32_t rank; /* of the first that has an object */
} address_word;

/* All zeros is an empty index. */
typedef struct address_index {
    unsigned alignment_bits; /* the low bits that are zero in every address */
    map pages;               /* from a page to the index after its last word */
    VECTOR(address_word) words;
    uint32_t *objects; /* by rank */
    uint32_t count;
} address_index;

/* False when memory has run out. */
bool address_index_build(address_index *index, const uint64_t *addresses, uint32_t count);
/* The first place that the address had in the list, or NO_NODE. */
uint32_t address_index_find(const address_index *index, uint64_t address);
/* It may be repeated. */
void address_index_release(address_index *index);

#endif
