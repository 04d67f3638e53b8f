/* Finds an object by its address. A dump lists neighbours together, and most references are to
 * neighbours, so the objects are grouped by page: a hash table of them all would miss the cache at
 * each reference. */
#ifndef JITLAMP_TOOLS_SNAPSHOT_FORMATS_ADDRESSES_H
#define JITLAMP_TOOLS_SNAPSHOT_FORMATS_ADDRESSES_H

#include "containers/map.h"
#include "tools/snapshot/graph/graph.h"

enum {
    ADDRESS_PAGE_BITS = 11
};

/* All zeros is an empty index. */
typedef struct address_index {
    map pages;               /* from a page to its number plus one */
    VECTOR(uint32_t) starts; /* in `entries`, for each page and then for the end */
    uint64_t *entries;       /* an offset in the page, and below it 32 bits for the object */
    uint32_t count;
} address_index;

/* False when memory has run out. */
bool address_index_build(address_index *index, const uint64_t *addresses, uint32_t count);
/* The first place that the address had in the list, or NO_NODE. */
uint32_t address_index_find(const address_index *index, uint64_t address);
/* It may be repeated. */
void address_index_release(address_index *index);

#endif
