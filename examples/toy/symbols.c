/* Open addressing, at most half full. */
#include "symbols.h"

#include "array.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* FNV-1a, folded because its low bits are the weak ones. */
static size_t hash(const char *name, size_t length)
{
    uint64_t value = 0xcbf29ce484222325;
    for (size_t index = 0; index < length; index++)
        value = (value ^ (uint8_t)name[index]) * 0x100000001b3;
    return value ^ (value >> 32);
}

static symbol **find_slot(const symbol_table *table, const char *name, size_t length)
{
    for (size_t index = hash(name, length);; index++) {
        symbol **slot = &table->slots[index & (table->capacity - 1)];
        if (!*slot || (strncmp((*slot)->name, name, length) == 0 && !(*slot)->name[length]))
            return slot;
    }
}

static void grow(symbol_table *table)
{
    symbol_table old = *table;
    table->capacity = old.capacity ? 2 * old.capacity : 64;
    table->slots = allocated(calloc(table->capacity, sizeof(symbol *)));
    for (size_t index = 0; index < old.capacity; index++) {
        symbol *symbol = old.slots[index];
        if (symbol)
            *find_slot(table, symbol->name, strlen(symbol->name)) = symbol;
    }
    free(old.slots);
}

symbol *symbols_intern(symbol_table *table, const char *name, size_t length)
{
    if (2 * table->count >= table->capacity)
        grow(table);
    symbol **slot = find_slot(table, name, length);
    if (!*slot) {
        *slot = allocated(calloc(1, sizeof(symbol) + length + 1));
        memcpy((*slot)->name, name, length);
        table->count++;
    }
    return *slot;
}

void symbols_release(symbol_table *table)
{
    for (size_t index = 0; index < table->capacity; index++)
        free(table->slots[index]);
    free(table->slots);
}
