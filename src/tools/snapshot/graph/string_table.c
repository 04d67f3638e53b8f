#include "tools/snapshot/graph/string_table.h"

#include <stdio.h>
#include <string.h>

const char escape_letters[] = "\"\\bfnrt/", escaped_bytes[] = "\"\\\b\f\n\r\t/";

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

bool string_quote(text *into, const char *string)
{
    bool has_memory = text_append(into, "\"", 1);
    for (const char *at = string; *at && has_memory;) {
        const char *known = *at == '/' ? NULL : strchr(escaped_bytes, *at);
        uint32_t surrogate = surrogate_at(at);
        char escape[sizeof "\\uffffffff"] = {*at};
        if (known)
            snprintf(escape, sizeof escape, "\\%c", escape_letters[known - escaped_bytes]);
        else if (surrogate || (uint8_t)*at < ' ')
            snprintf(escape, sizeof escape, "\\u%04x", surrogate ? surrogate : (uint8_t)*at);
        has_memory = text_append(into, escape, strlen(escape));
        at += surrogate ? 3 : 1;
    }
    return has_memory && text_append(into, "\"", 1);
}
