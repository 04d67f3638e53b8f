#include "pointers.h"

#include <stdlib.h>

enum {
    FIRST_CAPACITY = 256
};

bool list_push(list *list, void *item)
{
    if (list->count == list->capacity) {
        size_t capacity = list->capacity ? 2 * list->capacity : FIRST_CAPACITY;
        void **items = (void **)realloc((void *)list->items, capacity * sizeof *items);
        if (!items)
            return false;
        list->items = items;
        list->capacity = capacity;
    }
    list->items[list->count++] = item;
    return true;
}

void list_release(list *list)
{
    free((void *)list->items);
    *list = (struct list){0};
}

static bool grow(table *old)
{
    size_t capacity = old->capacity ? 2 * old->capacity : FIRST_CAPACITY;
    table larger = {calloc(capacity, sizeof(table_entry)), old->count, capacity};
    if (!larger.entries)
        return false;
    for (size_t at = 0; at < old->capacity; at++)
        if (old->entries[at].key)
            *table_probe(&larger, old->entries[at].key) = old->entries[at];
    free(old->entries);
    *old = larger;
    return true;
}

bool table_put(table *table, const void *key, void *value)
{
    if (table->count >= table->capacity / 2 && !grow(table))
        return false;
    table_entry *entry = table_probe(table, key);
    table->count += !entry->key;
    *entry = (table_entry){key, value};
    return true;
}

void table_release(table *table)
{
    free(table->entries);
    *table = (struct table){0};
}
