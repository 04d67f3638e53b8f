/* Strings that lie end to end in one block, each followed by a zero, and are found by number. */
#ifndef JITLAMP_TOOLS_SYSTEM_STRING_TABLE_H
#define JITLAMP_TOOLS_SYSTEM_STRING_TABLE_H

#include "containers/vector.h"

#include <stdint.h>

/* All zeros is an empty table. */
typedef struct string_table {
    text bytes;
    VECTOR(uint64_t) starts;
} string_table;

static inline const char *string_at(const string_table *table, size_t index)
{
    return table->bytes.items + table->starts.items[index];
}

/* False when memory has run out. `string` may not lie in the table. */
bool string_table_add(string_table *table, const char *string, size_t length);

void string_table_release(string_table *table);

#endif
