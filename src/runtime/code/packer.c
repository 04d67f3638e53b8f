#include "runtime/code/packer.h"

/* `item` is NULL, or is known to have these bytes. */
static shared *acquire_item(packer *packer, shared *item, const void *bytes, size_t length)
{
    if (!buffer_reserve(&packer->acquired, sizeof(shared *)))
        item = NULL;
    else if (item)
        item->users++;
    else
        item = shared_acquire(packer->pool, bytes, length);
    if (item)
        buffer_pointer(&packer->acquired, item);
    packer->out->failed |= !item;
    return item;
}

shared *packer_acquire(packer *packer, const void *bytes, size_t length)
{
    return acquire_item(packer, NULL, bytes, length);
}

static shared *acquire_path(packer *packer, const char *path)
{
    for (unsigned at = 0; at < RECENT_PATHS; at++)
        if (packer->recent_paths[at] == path && packer->recent_files[at])
            return acquire_item(packer, packer->recent_files[at], NULL, 0);
    unsigned at = packer->recent_count++ % RECENT_PATHS;
    packer->recent_paths[at] = path;
    return packer->recent_files[at] = packer_acquire(packer, path, strlen(path));
}

void packer_path(packer *packer, const char *path)
{
    buffer_pointer(packer->out, path ? acquire_path(packer, path) : NULL);
}

void packer_finish(packer *packer, bool is_kept)
{
    for (size_t index = 0; !is_kept && index < BUFFER_COUNT(&packer->acquired, shared *); index++)
        shared_release(BUFFER_ITEMS(&packer->acquired, shared *)[index]);
    buffer_release(&packer->acquired);
}
