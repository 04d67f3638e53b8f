/* A list and a table of pointers. They use malloc, so that tracemalloc does not see a snapshot.
 * All zeros is an empty one, and a call that returns false is out of memory. */
#ifndef JITLAMP_PYTHON_POINTERS_H
#define JITLAMP_PYTHON_POINTERS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct list {
    void **items;
    size_t count;
    size_t capacity;
} list;

bool list_push(list *list, void *item);
void list_release(list *list);

typedef struct table_entry {
    const void *key; /* NULL in a free one */
    void *value;
} table_entry;

typedef struct table {
    table_entry *entries;
    size_t count;
    size_t capacity;
} table;

bool table_put(table *table, const void *key, void *value);
void table_release(table *table);

/* The key's entry, or the free one where it would go. The table has some capacity. */
static inline table_entry *table_probe(const table *table, const void *key)
{
    for (size_t at = (uintptr_t)key * 0x9e3779b97f4a7c15U >> 32;; at++) {
        table_entry *entry = &table->entries[at & (table->capacity - 1)];
        if (entry->key == key || !entry->key)
            return entry;
    }
}

static inline void *table_get(const table *table, const void *key)
{
    return table->capacity ? table_probe(table, key)->value : NULL;
}

#endif
