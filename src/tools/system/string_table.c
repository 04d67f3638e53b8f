#include "tools/system/string_table.h"

bool string_table_add(string_table *table, const char *string, size_t length)
{
    size_t start = table->bytes.count;
    if (!text_append(&table->bytes, string, length))
        return false;
    table->bytes.count++;
    return VECTOR_PUSH(&table->starts, start);
}

void string_table_release(string_table *table)
{
    free(table->bytes.items);
    free(table->starts.items);
    *table = (string_table){0};
}
