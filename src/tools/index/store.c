#include "tools/index/store.h"

#include <stdlib.h>
#include <string.h>

store *store_open(input input)
{
    store *store = calloc(1, sizeof *store);
    if (!store) {
        input_close(&input);
        return NULL;
    }
    store->input = input;
    store->block_count = input.size / (BLOCK_BYTES + sizeof(uint32_t));
    store->checked = calloc(store->block_count + 1, sizeof *store->checked);
    store->header = store->checked ? store_read(store, 0, sizeof *store->header) : NULL;
    if (store->header && !memcmp(store->header->magic, INDEX_MAGIC, sizeof INDEX_MAGIC))
        return store;
    store_close(store);
    return NULL;
}

void store_close(store *store)
{
    while (store) {
        struct store *older = store->older;
        input_close(&store->input);
        free((void *)store->checked);
        free(store);
        store = older;
    }
}

const void *store_read(const store *store, uint64_t offset, uint64_t size)
{
    uint64_t end = store->block_count * BLOCK_BYTES;
    if (offset > end || size > end - offset || offset % REFERENCE_BYTES)
        return NULL;
    const uint8_t *data = store->input.data;
    const uint32_t *checksums = (const uint32_t *)(data + end);
    for (uint64_t block = offset / BLOCK_BYTES; block * BLOCK_BYTES < offset + size; block++) {
        if (atomic_load_explicit(&store->checked[block], memory_order_relaxed))
            continue;
        if (block_checksum(data + block * BLOCK_BYTES, block) != checksums[block])
            return NULL;
        atomic_store_explicit(&store->checked[block], true, memory_order_relaxed);
    }
    return data + offset;
}

const stored_name *store_name(const store *store, reference at)
{
    uint64_t offset = (uint64_t)at * REFERENCE_BYTES;
    const stored_name *name = store_read(store, offset, sizeof *name);
    return name && store_read(store, offset, sizeof *name + name->length + 1) &&
                   !name->text[name->length]
               ? name
               : NULL;
}

const stored_symbol *store_symbol(const store *store, reference symbol)
{
    return store_read(store, (uint64_t)symbol * REFERENCE_BYTES, sizeof(stored_symbol));
}
