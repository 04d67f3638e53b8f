/* A name whose hash belongs to another name takes the next free hash, so the set is exact. */
#include "tools/system/name_set.h"

#include <string.h>
#include <xxhash.h>

size_t name_set_length(const name_set *set, uint32_t number)
{
    const string_table *names = &set->names;
    size_t end =
        number + 1 < names->starts.count ? names->starts.items[number + 1] : names->bytes.count;
    return end - names->starts.items[number] - 1;
}

/* Leaves in `key` the hash that the name has, or should have. */
static uint32_t look_up(const name_set *set, const void *bytes, size_t length, uint64_t *key)
{
    for (*key = XXH3_64bits(bytes, length);; ++*key) {
        uint32_t number = (uint32_t)map_get(&set->numbers, *key) - 1;
        if (number == NO_NAME || (name_set_length(set, number) == length &&
                                  !memcmp(name_set_at(set, number), bytes, length)))
            return number;
    }
}

uint32_t name_set_find(const name_set *set, const void *bytes, size_t length)
{
    uint64_t key;
    return look_up(set, bytes, length, &key);
}

uint32_t name_set_add(name_set *set, const void *bytes, size_t length)
{
    uint64_t key;
    uint32_t number = look_up(set, bytes, length, &key);
    if (number != NO_NAME)
        return number;
    number = name_set_count(set);
    bool is_added = string_table_add(&set->names, bytes, length) &&
                    map_put(&set->numbers, key, (uint64_t)number + 1);
    return is_added ? number : NO_NAME;
}

void name_set_release(name_set *set)
{
    string_table_release(&set->names);
    map_release(&set->numbers);
}
