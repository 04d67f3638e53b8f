#include "cli/json.h"

#include "cli/messages.h"
#include "tools/system/escape.h"

#include <inttypes.h>

json_t *json_of_text(const char *string)
{
    if (!string)
        return json_null();
    text escaped = {0};
    require_memory(escape_append(&escaped, string));
    json_t *value = json_string(escaped.items);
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

void json_push(json_t *array, json_t *value)
{
    require_memory(!json_array_append_new(array, value));
}

json_t *json_merged(json_t *object, json_t *more)
{
    require_memory(!json_object_update_new(object, more));
    return object;
}

void json_print(json_t *value)
{
    require_memory(value);
    json_dumpf(value, stdout, 0);
    json_decref(value);
}

void json_print_line(json_t *value)
{
    json_print(value);
    putchar('\n');
}
