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
    return escaped.count;
}
