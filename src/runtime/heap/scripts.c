#include "runtime/heap/scripts.h"

#include "base/memory.h"
#include "runtime/heap/text.h"

bool scripts_add(scripts *scripts, name_table *kept, const char *file)
{
    uint32_t number = names_number(&scripts->files, file, true);
    if (number < scripts_count(scripts))
        return true;
    script added = {.name = names_number(kept, file, true)};
    if (number == NAMES_ABSENT || added.name == NAMES_ABSENT)
        return false;
    buffer_append(&scripts->all, &added, sizeof added);
    return !scripts->all.failed;
}

/* Adds the id to a hash set, in which 0 is a free slot. False if it is there already. */
static bool claim_id(uint32_t *taken, size_t capacity, uint32_t id)
{
    size_t at = id % capacity;
    while (taken[at] && taken[at] != id)
        at = (at + 1) % capacity;
    bool is_new = !taken[at];
    taken[at] = id;
    return is_new;
}

/* V8's ids are positive ints. A name whose hash is taken is hashed again with another seed. */
bool scripts_assign_ids(scripts *scripts)
{
    size_t capacity = 2 * (size_t)scripts_count(scripts);
    if (!capacity)
        return true;
    uint32_t *taken = memory_allocate(capacity * sizeof *taken);
    if (!taken)
        return false;
    memset(taken, 0, capacity * sizeof *taken);
    for (uint32_t number = 0; number < scripts_count(scripts); number++) {
        const kept_name *file = names_at(&scripts->files, number);
        uint32_t id = 0;
        for (uint64_t seed = 1; !id || !claim_id(taken, capacity, id); seed++)
            id = text_hash(seed * 0x9e3779b97f4a7c15U, file->text, file->length) & INT32_MAX;
        scripts_at(scripts, number)->id = id;
    }
    memory_release(taken);
    return true;
}

void scripts_release(scripts *scripts)
{
    names_release(&scripts->files);
    buffer_release(&scripts->all);
}
