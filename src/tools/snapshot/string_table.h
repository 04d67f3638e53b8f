/* A snapshot's strings, and the scanner of their huge JSON array.
 *
 * They are kept as C strings. A zero becomes the four characters \x00, half of a surrogate pair
 * becomes the three bytes that UTF-8 would give it, and bad UTF-8 stays as it is. */
#ifndef JITLAMP_TOOLS_SNAPSHOT_STRING_TABLE_H
#define JITLAMP_TOOLS_SNAPSHOT_STRING_TABLE_H

#include "tools/snapshot/scan.h"

/* All zeros is an empty table. */
typedef struct string_table {
    text bytes;
    VECTOR(uint64_t) starts;
} string_table;

static inline const char *string_at(const string_table *table, size_t index)
{
    return table->bytes.items + table->starts.items[index];
}

/* Reads an array through its closing bracket. If `wanted` is not NULL, it is a set of indexes below
 * `limit`, and the other strings are kept as empty ones. */
scan string_table_scan(string_table *table, source *source, const uint64_t *wanted, size_t limit);

/* Appends the text of one JSON string, and a zero that is not counted. */
scan string_scan(source *source, text *into);

/* These are false when memory has run out. `string` may not lie in the table. */
bool string_table_add(string_table *table, const char *string, size_t length);
/* Appends `string` in quotes, as JavaScript's JSON.stringify would. */
bool string_quote(text *into, const char *string);

void string_table_release(string_table *table);

#endif
