#include "tools/system/json.h"

#include "tools/system/escape.h"

#include <inttypes.h>

json_t *json_of_text(const char *string)
{
    if (!string)
        return json_null();
    text escaped = {0};
    json_t *value = escape_append(&escaped, string) ? json_string(escaped.items) : NULL;
    free(escaped.items);
    return value;
}

json_t *json_of_line(uint32_t line)
{
    return line ? json_integer(line) : json_null();
}

json_t *json_of_address(uint64_t address)
{
    return json_sprintf("0x%" PRIx64, address);
}

json_t *json_of_count(uint64_t count)
{
    return json_integer((json_int_t)count);
}
