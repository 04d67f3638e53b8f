#include "cli/escaped.h"

#include "cli/messages.h"
#include "tools/system/escape.h"

#include <stdio.h>

size_t print_escaped(const char *before, const char *string, const char *after)
{
    static text escaped;
    escaped.count = 0;
    require_memory(escape_append(&escaped, string));
    fputs(before, stdout);
    fputs(escaped.items, stdout);
    fputs(after, stdout);
    size_t characters = 0;
    for (size_t at = 0; at < escaped.count; at++)
        characters += (escaped.items[at] & 0xc0) != 0x80;
    return characters;
}
