/* Reading an index's file. A block is checked when it is first read. Thread-safe. */
#ifndef JITLAMP_TOOLS_INDEX_STORE_H
#define JITLAMP_TOOLS_INDEX_STORE_H

#include "tools/index/format.h"

#include <stdatomic.h>

typedef struct store {
    input input;
    const stored_header *header;
    size_t block_count;
    atomic_bool *checked;
    bool is_cached;
    bool is_new;         /* it was built by this process */
    struct store *older; /* one that turned out damaged, and that a lookup may still be reading */
} store;

/* Takes the input, whatever the result. NULL if it is no whole index of this version, or if memory
 * has run out. */
store *store_open(input input);
void store_close(store *store); /* with the older ones */

/* Each of these is NULL if the bytes are damaged, or are not there. */
const void *store_read(const store *store, uint64_t offset, uint64_t size);
const stored_name *store_name(const store *store, reference name);
const stored_symbol *store_symbol(const store *store, reference symbol); /* without its instances */

#endif
